"""LangGraph's Server API, as a thin adapter over `approvals.threads`."""
