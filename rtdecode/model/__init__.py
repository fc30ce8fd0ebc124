"""A trained model, its parts, and the file that stores it."""
