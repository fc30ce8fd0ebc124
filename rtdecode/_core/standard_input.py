"""Reading standard input on a thread, without holding up the rest of the process."""

import os


def take_standard_input() -> int:
    """Returns a new descriptor for it, and leaves the null device in its old place.

    On Windows a read that waits on a pipe blocks every other use of that pipe. OpenBLAS examines
    standard input as it loads, so importing numpy or scipy would hang until the read returned.
    """
    own, null = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return own
