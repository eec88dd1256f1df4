"""Teach a trained named-entity tagger new types, without the old data and without forgetting."""
