"""Checks on the recorded movement, before a model learns from it or is scored against it."""
