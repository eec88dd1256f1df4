"""Text and what is marked in it: documents, spans, words and sentences."""
