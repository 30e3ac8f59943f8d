"""The API's routes. `hitl_site.api.root` mounts them, and sees to tokens and errors."""
