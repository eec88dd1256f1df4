"""The one training loop, and the passes over the data before and after it."""
