"""The operator's event log: faults, updates, controls and notes, in the order of their times."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from rtdecode._core.frame import Frame, Status
from rtdecode.checks.drift import update_advice
from rtdecode.checks.remedies import by_cause
from rtdecode.recordings.operator_log import Kind, shown
from rtdecode.streaming import lsl

if TYPE_CHECKING:
    from rtdecode.streaming.session.loop import LiveLoop

_MOST_WAITING = 10_000  # entries that no recording has taken yet
_CLOSING_SECONDS = 1.0  # for a listener that is blocked
_LOOK_EVERY = 10  # frames, at the masked channels and the drift
_QUIET_SECONDS = 10.0  # a fault that returns within this time is still the same fault


class Entry(NamedTuple):
    """`time` is on LSL's clock, and `wall_time` is that of `time.time`.

    It `is_reply` if it says what a command has done.
    """

    time: float
    wall_time: float
    kind: Kind
    text: str
    is_reply: bool = False

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.text}"

    @property
    def shown(self) -> str:
        return shown(self.kind, self.text)


class EventLog:
    """Any thread may add to it, and never waits. A thread of its own tells the listeners.

    Entries are kept until there is a recording to store them in.
    """

    def __init__(self, on_entry: Callable[[Entry], None], on_alarm: Callable[[str], None]) -> None:
        self.on_entry, self._on_alarm = on_entry, on_alarm
        self._waiting: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._store: Callable[[Entry], None] = self._waiting.append
        self._lock = threading.Lock()
        self._untold: queue.SimpleQueue[Entry | str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._tell, daemon=True)
        self._thread.start()

    def add(self, kind: Kind, text: str, is_reply: bool = False) -> None:
        with self._lock:
            # Files can be replayed where liblsl does not load, and then nothing is stored.
            now = lsl.now() if lsl.is_loaded() else time.monotonic()
            self._store(entry := Entry(now, time.time(), kind, str(text), is_reply))
            self._untold.put(entry)

    def reply(self, kind: Kind, text: str) -> None:
        self.add(kind, text, is_reply=True)

    def alarm(self, text: str) -> None:
        """A fault that the operator must be told of at once."""
        self.add(Kind.FAULT, text)
        self._untold.put(text)

    def store_with(self, store: Callable[[Entry], None]) -> None:
        """Hand over the waiting entries, and all later ones."""
        with self._lock:
            self._store = store
            while self._waiting:
                store(self._waiting.popleft())

    def stop_storing_with(self, store: Callable[[Entry], None]) -> None:
        with self._lock:
            self._store = self._waiting.append if self._store is store else self._store

    def close(self) -> None:
        self._untold.put(None)
        self._thread.join(_CLOSING_SECONDS)

    def _tell(self) -> None:
        for news in iter(self._untold.get, None):
            with suppress(OSError):  # the terminal or the window has gone
                if isinstance(news, Entry):
                    self.on_entry(news)
                else:
                    self._on_alarm(news)


class LastingFaults:
    """Logs a channel's fault as it begins, and once it has been over for a while.

    So a channel that fails every other second takes two entries, and not hundreds.
    """

    def __init__(self, add: Callable[[Kind, str], None], prefix: str = "") -> None:
        self._add, self._prefix = add, prefix
        self._last_seen: dict[str, float] = {}

    def see(self, faults: dict[str, str], now: float) -> None:
        if new := {name: why for name, why in faults.items() if name not in self._last_seen}:
            self._add(Kind.FAULT, self._prefix + by_cause(new))
        self._last_seen |= dict.fromkeys(faults, now)
        if over := [name for name, at in self._last_seen.items() if now - at > _QUIET_SECONDS]:
            self._add(Kind.STATUS, by_cause(dict.fromkeys(over, "good again")))
            for name in over:
                del self._last_seen[name]


class Journal:
    """An observer that logs what changes in the frames and the masked channels."""

    def __init__(self, add: Callable[[Kind, str], None], loop: "LiveLoop") -> None:
        self._add, self._loop, self._faults = add, loop, LastingFaults(add, "Masked. ")
        self._status, self._n_frames = Status.WARMING_UP, 0
        self._reasons_given: set[str] = set()
        self._marked: set[str] = set()
        self._is_in_problem = self._has_advised = False

    def send(self, frames: Sequence[Frame]) -> None:
        status, self._n_frames = frames[-1].status, self._n_frames + 1
        if status is not self._status:
            self._status = status
            self._see_change(status, frames[-1].reason)
        if self._n_frames % _LOOK_EVERY:
            return
        decoder = self._loop.decoder
        if status in (Status.OK, Status.HELD, Status.BAD_CHANNELS):  # else no channel is to blame
            faults = decoder.faults if frames[-1].masked else {}
            # A channel stays masked for a moment after its mark is taken away.
            marked = self._marked = {
                *(self._loop.control.marked or ()),
                *(self._marked & set(faults)),
            }
            self._faults.see(
                {c: why for c, why in faults.items() if c not in marked}, time.monotonic()
            )
        if not self._has_advised and (advice := update_advice(decoder.drift)):
            self._has_advised = True
            self._add(Kind.FAULT, advice)

    def _see_change(self, status: str, reason: str) -> None:
        if status in (Status.OK, Status.HELD):
            if self._is_in_problem:
                self._add(Kind.STATUS, "The signal is ok again.")
            self._is_in_problem = False
        elif status != Status.WARMING_UP:
            is_repeat = reason in self._reasons_given
            name = status.replace("_", " ").capitalize()
            self._add(Kind.FAULT, f"{name} again." if is_repeat else f"{name}. {reason}")
            self._reasons_given.add(reason)
            self._is_in_problem = True
