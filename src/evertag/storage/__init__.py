"""A model and its folder: manifest, history, memory, card and export."""
