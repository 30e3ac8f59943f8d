"""What LangGraph's Server API does, under our rules: threads, assistants and schedules."""
