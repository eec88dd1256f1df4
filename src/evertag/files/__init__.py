"""Bytes: where they come from, how they become text and cells, and how they are written safely."""
