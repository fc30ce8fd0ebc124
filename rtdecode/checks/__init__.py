"""Checks on the signal and its clock, and imputation of the channels that fail them."""
