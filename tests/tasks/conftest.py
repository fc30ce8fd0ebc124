import pytest

import rtdecode
from rtdecode.tasks.protocol import Block
from steering import calibrate


@pytest.fixture(scope="session")
def calibrated():
    """A 2-D task, run to its end."""
    blocks = Block("watch", 20), Block("shared", 55), Block("test", trials=8)
    protocol = rtdecode.TaskProtocol(blocks=blocks, update_seconds=25)
    person = rtdecode.SimulatedParticipant(24, depth=0.4)
    task = rtdecode.ReachTask(person.channels, person.rate, 2, protocol=protocol)
    calibrate(task, person, 200)
    assert task.is_finished
    return task
