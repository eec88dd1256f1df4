"""A language model answers a project's questions, from each type's description."""
