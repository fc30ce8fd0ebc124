"""LSL in and out, replay, and the live loop."""
