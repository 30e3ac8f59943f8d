"""A run's checkpoints together with what people did: questions, decisions and audit entries."""
