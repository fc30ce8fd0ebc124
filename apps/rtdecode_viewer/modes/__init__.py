"""The tabs of the window, each a `mode.Mode`, and what they share."""
