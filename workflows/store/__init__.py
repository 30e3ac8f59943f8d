"""LangGraph's store, for what graphs remember from one run to the next."""
