"""Functions in processes of their own."""

import os
import queue
import signal
from pathlib import Path

import numpy as np
import pytest

from rtdecode._core.errors import InputError
from rtdecode._core.worker import CrashError, Worker
from support import wait_until


@pytest.fixture(autouse=True)
def _children_find_the_functions(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)


def start(function, **arguments):
    """The worker, and a function that waits for its next message or its end."""
    heard = queue.SimpleQueue()
    worker = Worker(f"worker_functions:{function}", arguments, heard.put, heard.put)
    return worker, lambda: heard.get(timeout=60)


def test_messages_go_both_ways_in_order_and_none_is_lost_to_a_stop():
    worker, heard = start("multiply", factor=3)
    larger_than_a_pipe = np.arange(500_000)
    for message in (1, larger_than_a_pipe, 2):
        worker.send(message)
    worker.stop()
    with pytest.raises(OSError, match="no more messages"):
        worker.send(4)
    worker.finish(60)
    assert not worker.running
    assert heard() == 3
    np.testing.assert_array_equal(heard(), 3 * larger_than_a_pipe)
    assert [heard(), heard(), heard()] == [6, (True, None), None]


def test_bad_input_comes_back_as_the_same_error():
    _, heard = start("fail", on_purpose=True)
    assert heard() == "started"
    error = heard()
    assert (type(error), str(error)) == (InputError, "Bad input.")


def test_a_crash_is_reported_with_its_last_line():
    _, heard = start("fail", on_purpose=False)
    assert heard() == "started"
    crash = heard()
    assert str(crash) == "The work crashed: KeyError: 'a bug' (exit code 1)."
    assert "Traceback" in crash.log


def test_a_function_that_does_not_exist_is_a_crash():
    _, heard = start("absent")
    assert "no attribute 'absent'" in str(heard())


def test_a_function_that_ignores_the_stop_is_killed():
    worker, heard = start("hang")
    assert heard() == "started"
    worker.finish(0.1)
    crash = heard()
    killed = 1 if os.name == "nt" else -signal.SIGKILL
    assert (type(crash), crash.exit_code) == (CrashError, killed)


def test_the_function_finishes_its_work_when_the_parent_dies(spawn, tmp_path):
    code = (
        "from rtdecode._core.worker import Worker; "
        "worker = Worker('worker_functions:leave_a_file', {'path': 'done'}, print, print); input()"
    )
    parent = spawn("-u", "-c", code)
    assert parent.stdout.readline() == "started\n"
    parent.kill()
    wait_until((tmp_path / "done").exists)


def test_a_library_that_examines_standard_input_finds_no_pipe_that_is_being_read():
    _, heard = start("read_standard_input")
    assert heard() == b""
