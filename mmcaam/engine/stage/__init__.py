"""One stage: its data, and the context that its hooks get."""
