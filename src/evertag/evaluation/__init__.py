"""Scores, mistakes, agreement and thresholds, and their HTML."""
