"""Scores of a decoded recording, with their intervals and tables."""
