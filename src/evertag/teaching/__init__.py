"""A project: texts, a person's answers about them, and what to ask next."""
