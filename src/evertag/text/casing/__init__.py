"""Give capitals back to a sentence that has none, or nothing else, since a cased checkpoint finds names by them."""
