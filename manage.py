#!/usr/bin/env python
"""The same program as the `hitl` command."""

from hitl_site.cli import main

if __name__ == "__main__":
    main()
