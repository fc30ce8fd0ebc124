"""The work that runs in other processes, and the messages between them."""
