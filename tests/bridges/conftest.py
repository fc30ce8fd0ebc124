from contextlib import ExitStack

import pytest

from fakes import faked
from frames import ForeignFrames
from rtdecode import FrameClient


@pytest.fixture
def client_of():
    """A client of a stream with that header, on the fake LSL."""
    streams = []
    with faked(), ExitStack() as stack:

        def connect(*arguments, **options):
            streams.append(ForeignFrames(*arguments, **options))
            return stack.enter_context(FrameClient(streams[-1].name))

        yield connect
