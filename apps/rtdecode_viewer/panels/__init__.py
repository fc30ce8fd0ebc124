"""The parts of the window that draw."""
