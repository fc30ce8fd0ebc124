"""A clock that stands still while any of its threads works, and jumps when all of them wait.

Its threads take turns. One runs until it waits, and then the next one whose wait is over runs. So
work takes no time, waiting costs none, and the order of events is the same on any machine.

The thread that made the clock is one of its threads, and so is each `clock.Thread`. Those must
wait for one another only through the clock: a real wait keeps the turn, and would never end.
"""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import SimpleNamespace

_TURN_SECONDS = 1e-6  # so that no two turns read the same time


class Killed(BaseException):
    """Raised once, from the wait of a thread that has been killed."""


@dataclass(eq=False)
class _Wait:
    is_over: Callable[[], object]
    deadline: float
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


class Clock:
    """`time`, `threading` and `queue` stand in for the modules of those names."""

    def __init__(self):
        self._now, self._waits, self._threads, self._doomed = 1000.0, [], [], set()
        own = {"clock": self}
        self.Event, self.Thread = type("Event", (_Event,), own), type("Thread", (_Thread,), own)
        self.time = _like(time, monotonic=self.now, perf_counter=self.now, sleep=self.sleep)
        self.threading = _like(threading, Event=self.Event, Thread=self.Thread)
        self.queue = _like(queue, SimpleQueue=type("SimpleQueue", (_Queue,), own))

    def now(self):
        return self._now

    def sleep(self, seconds):
        self.wait(lambda: False, seconds)

    def wait(self, condition, seconds=None):
        """Let the other threads run until `condition()` or for `seconds`, and give its value."""
        me = threading.current_thread()
        deadline = math.inf if seconds is None else self._now + seconds
        self._waits.append(wait := _Wait(lambda: me in self._doomed or condition(), deadline))
        try:
            self._pass_turn()
            wait.turn.acquire()
        finally:
            if wait in self._waits:  # a timeout or Ctrl-C has ended the test
                self._waits.remove(wait)
        if me in self._doomed:
            self._doomed.remove(me)
            raise Killed
        return condition()

    def start(self, function, *arguments):
        (thread := self.Thread(target=function, args=arguments)).start()
        return thread

    def close(self):
        """End the threads that are left, so that none runs on into the next test."""
        while left := [thread for thread in self._threads if not thread.has_ended]:
            left[0].kill()
            self.wait(lambda: left[0].has_ended, 60)

    def _pass_turn(self):
        while self._waits:
            wait = next((each for each in self._waits if each.is_over()), None)
            if not wait:
                wait = min(self._waits, key=lambda each: each.deadline)
                if wait.deadline == math.inf:  # only something outside the clock can end a wait
                    time.sleep(0.01)
                    continue
                self._now = max(self._now, wait.deadline)
            self._now += _TURN_SECONDS
            self._waits.remove(wait)
            wait.turn.release()
            return


class _Event(threading.Event):
    def wait(self, timeout=None):
        return self.clock.wait(self.is_set, timeout)


class _Thread(threading.Thread):
    has_ended = False
    is_a_process = False  # one that stands for a process may leave its streams open

    def start(self):
        self.daemon, self._first = True, _Wait(lambda: True, math.inf)
        self.clock._waits.append(self._first)
        self.clock._threads.append(self)
        super().start()

    def run(self):
        self._first.turn.acquire()
        try:
            with suppress(Killed):
                super().run()
        finally:
            self.has_ended = True
            self.clock._pass_turn()

    def join(self, timeout=None):
        if self.clock.wait(lambda: self.has_ended, timeout):
            super().join()

    def kill(self):
        self.clock._doomed.add(self)


class _Queue(deque):
    put = deque.append

    def get(self, timeout=None):
        if not self and not self.clock.wait(self.__len__, timeout):
            raise queue.Empty
        return self.popleft()


def _like(module, **changes):
    return SimpleNamespace(**vars(module) | changes)
