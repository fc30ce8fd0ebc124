"""The causal time-frequency tensor, and the checks on the signal that it is made from."""
