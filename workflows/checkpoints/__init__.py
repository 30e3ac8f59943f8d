"""Our LangGraph checkpointer, on Django models."""
