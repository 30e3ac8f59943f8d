"""Runs LangGraph graphs durably. It knows nothing of reviewers."""
