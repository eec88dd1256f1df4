"""The published methods that POF is compared with."""
