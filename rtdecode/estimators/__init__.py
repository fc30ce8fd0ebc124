"""Estimators on arrays, and the cross-validation that tunes them."""
