"""Speed and storage beside the peers. docs/performance.md has the method and the figures."""
