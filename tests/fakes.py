"""Putting rtdecode on the fake clock and the fake LSL, with its workers as threads."""

import importlib
import os
import pickle
import pkgutil
import queue
import signal
import threading
import time
import traceback
from contextlib import closing, contextmanager
from functools import partial

import pytest

import rtdecode.streaming
from fake_clock import Clock, Killed
from fake_lsl import FakeLsl
from rtdecode._core.errors import RtdecodeError
from rtdecode._core.worker import CrashError, Worker
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl import configuration

_ON_THE_CLOCK = (
    *(m.name for m in pkgutil.walk_packages(rtdecode.streaming.__path__, "rtdecode.streaming.")),
    *(f"rtdecode_cli.{name}" for name in ("demo", "running", "streaming", "task", "terminal")),
    "rtdecode_viewer.processes.bridges",
    "rtdecode_viewer.processes.sessions",
    "rtdecode_viewer.processes.tasks",
    "support",
)


@contextmanager
def faked():
    """Gives the clock. In the modules above, the names that can wait are replaced by its own."""
    clock = Clock()
    stand_ins = [
        (time, clock.time),
        (threading, clock.threading),
        (queue, clock.queue),
        (Worker, partial(ThreadWorker, clock)),
    ]
    modules = [importlib.import_module(name) for name in _ON_THE_CLOCK]
    with pytest.MonkeyPatch.context() as patch, closing(clock):
        for module in modules:
            for name, value in list(vars(module).items()):
                for real, stand_in in stand_ins:
                    if value is real:
                        patch.setattr(module, name, stand_in)
                if isinstance(value, type) and threading.Event in value.__bases__:
                    patch.setattr(value, "clock", clock, raising=False)
                    patch.setattr(value, "wait", clock.Event.wait)
        patch.setattr(lsl, "_pylsl", FakeLsl(clock))
        patch.setattr(lsl, "_settings", configuration.parse(lsl.LOCAL_ONLY))
        # A command or a worker on a thread must leave the whole process as it is.
        patch.setattr(os, "nice", lambda increment: 0, raising=False)
        patch.setattr(signal, "signal", partial(_on_the_main_thread_only, signal.signal))
        yield clock


class ThreadWorker:
    """A `Worker` on a thread of the clock. All that would cross its pipes is still pickled."""

    def __init__(self, clock, function, arguments, on_message, on_end, environment=None):
        self._link, self._on_end = _Link(clock, on_message), on_end
        self._thread = clock.Thread(target=self._run, args=(function, _sent(dict(arguments))))
        self._thread.is_a_process = True
        self._thread.start()

    @property
    def running(self):
        return not self._thread.has_ended

    def send(self, message):
        if self._link.stop.is_set():
            raise BrokenPipeError("The worker takes no more messages.")
        self._link.inbox.put(_sent(message))

    def stop(self):
        self._link.stop.set()

    def kill(self):
        self._link.on_message = lambda message: None
        self._thread.kill()

    def finish(self, seconds):
        self.stop()
        self._thread.join(seconds)
        self.kill()
        self._thread.join()

    def _run(self, function, arguments):
        error = None
        try:
            pkgutil.resolve_name(function)(self._link, **arguments)
        except (RtdecodeError, OSError) as raised:
            error = _sent(raised)
        except Killed:
            error = CrashError("", -9)
        except Exception:
            error = CrashError(traceback.format_exc(), 1)
        self.stop()
        self._on_end(error)


class _Link:
    def __init__(self, clock, on_message):
        self.stop, self.inbox = clock.Event(), clock.queue.SimpleQueue()
        self.on_message, self._clock = on_message, clock

    def send(self, message):
        self.on_message(_sent(message))

    def receive(self, timeout=None):
        self._clock.wait(lambda: self.inbox or self.stop.is_set(), timeout)
        return self.inbox.get() if self.inbox else None


def _sent(message):
    return pickle.loads(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))


def _on_the_main_thread_only(function, *arguments):
    return function(*arguments) if threading.current_thread() is threading.main_thread() else None
