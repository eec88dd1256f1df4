"""A reader for each annotation tool's export."""
