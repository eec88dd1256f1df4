"""A module for each format of documents, with its reader and its writer. `registry` chooses among them."""
