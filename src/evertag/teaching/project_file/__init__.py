"""A project's SQLite file, and its tables."""
