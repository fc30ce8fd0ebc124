"""Samples to frames: the decoder and its stages."""
