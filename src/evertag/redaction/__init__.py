"""What to remove from a text, and the file that comes back without it."""
