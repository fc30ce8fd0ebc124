"""What `test_worker.py` runs in other processes."""

import os
import threading
from pathlib import Path

from rtdecode._core.errors import InputError


def multiply(link, factor):
    print("a library's chatter", flush=True)
    while (message := link.receive()) is not None:
        link.send(factor * message)
    link.send((link.stop.is_set(), link.receive()))


def fail(link, on_purpose):
    link.send("started")
    raise InputError("Bad input.") if on_purpose else KeyError("a bug")


def hang(link):
    link.send("started")
    threading.Event().wait()


def leave_a_file(link, path):
    link.send("started")
    link.stop.wait()
    link.send("nobody hears this")
    Path(path).touch()


def read_standard_input(link):
    link.send(os.read(0, 1))
