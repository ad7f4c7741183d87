"""Several agents in one project: messages and the task queue."""
