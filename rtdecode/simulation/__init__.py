"""Simulated data, for trying the product without hardware."""
