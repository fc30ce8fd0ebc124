"""Generalised linear models whose coefficient tensor has low rank (Zhou, Li and Zhu, 2013)."""
