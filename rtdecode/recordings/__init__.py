"""Recordings: one type, and a module for each format."""
