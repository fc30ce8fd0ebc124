"""Live, Replay and Calibrate: the controls of each, and what they share."""
