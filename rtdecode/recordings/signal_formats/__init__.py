"""Readers for the formats that hold ECoG, and the XDF writer."""
