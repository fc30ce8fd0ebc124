"""Readers for movement in a file of its own."""
