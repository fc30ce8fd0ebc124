"""The causal time-frequency tensor."""
