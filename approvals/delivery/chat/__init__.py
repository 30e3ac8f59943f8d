"""Messages to a group's channel in a chat service."""
