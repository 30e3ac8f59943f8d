"""The outbox: mail and webhooks are rows, written with each change and sent by the workers."""
