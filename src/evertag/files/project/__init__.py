"""The SQLite file of a teaching project: its schema, its soundness, and reading it without a model."""
