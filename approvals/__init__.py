"""Gets answers from people for the questions that runs ask."""
