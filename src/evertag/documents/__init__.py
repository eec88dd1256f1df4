"""Text out of users' files, and results back into them."""
