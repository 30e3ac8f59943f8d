"""The API's routes. `hitl_site.api` mounts them, and sees to tokens and errors."""
