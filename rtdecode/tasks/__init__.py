"""Closed-loop tasks, for people who cannot move, and their scores."""
