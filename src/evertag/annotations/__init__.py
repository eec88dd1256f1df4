"""Annotated text: reading it in any format, checking it, and writing it."""
