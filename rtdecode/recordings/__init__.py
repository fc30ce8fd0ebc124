"""One `Recording` type, whatever the format of its file."""
