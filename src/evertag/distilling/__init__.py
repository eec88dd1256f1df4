"""Training a small student on what a model finds in raw text."""
