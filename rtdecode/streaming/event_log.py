"""The operator's event log: faults, updates, controls and notes, in the order of their times."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from rtdecode._core.frame import Status
from rtdecode.decoding.display import Update
from rtdecode.quality.drift import update_advice
from rtdecode.quality.remedies import by_cause
from rtdecode.recordings.operator_log import MARKED_BY_HAND, Kind
from rtdecode.streaming import lsl

_MOST_WAITING = 10_000  # entries that no recording has taken yet
_QUIET_SECONDS = 10.0  # a fault that returns within this time is still the same fault


class Entry(NamedTuple):
    """`time` is on LSL's clock, and `wall_time` is that of `time.time`."""

    time: float
    wall_time: float
    kind: Kind
    text: str

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.text}"


class EventLog:
    """Any thread may add to it. Entries wait until there is a recording to store them in."""

    def __init__(self, on_entry: Callable[[Entry], None]) -> None:
        self._on_entry = on_entry
        self._waiting: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._store: Callable[[Entry], None] = self._waiting.append
        self._lock = threading.Lock()

    def add(self, kind: Kind, text: str) -> None:
        with self._lock:
            entry = Entry(lsl.now(), time.time(), kind, text)
            self._store(entry)
        self._on_entry(entry)

    def store_with(self, store: Callable[[Entry], None] | None) -> None:
        """Hand over the waiting entries, and all later ones. With `None` they wait again."""
        with self._lock:
            self._store = store or self._waiting.append
            while store and self._waiting:
                store(self._waiting.popleft())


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
            self._add(Kind.STATUS, by_cause(dict.fromkeys(over, "sound again")))
            for name in over:
                del self._last_seen[name]


class Journal:
    """Turns a session's updates into entries, wherever something has changed."""

    def __init__(self, add: Callable[[Kind, str], None]) -> None:
        self._add, self._faults = add, LastingFaults(add, "Masked. ")
        self._status: str = Status.WARMING_UP
        self._reasons_given: set[str] = set()
        self._is_in_trouble = self._has_advised = False

    def see(self, update: Update, now: float) -> None:
        """The status that counts is the newest frame's, whose reason the update carries."""
        if (status := str(update.status[-1])) != self._status:
            self._status = status
            self._see_change(status, update.reason)
        if status in (Status.OK, Status.HELD, Status.BAD_CHANNELS):  # else no channel is to blame
            found = {name: why for name, why in update.faults.items() if why != MARKED_BY_HAND}
            self._faults.see(found, now)
        if not self._has_advised and (advice := update_advice(update.drift)):
            self._has_advised = True
            self._add(Kind.UPDATE, advice)

    def _see_change(self, status: str, reason: str) -> None:
        if status in (Status.OK, Status.HELD):
            if self._is_in_trouble:
                self._add(Kind.STATUS, "The signal is ok again.")
            self._is_in_trouble = False
        elif status != Status.WARMING_UP:
            is_repeat = reason in self._reasons_given
            name = status.replace("_", " ").capitalize()
            self._add(Kind.FAULT, f"{name} again." if is_repeat else f"{name}. {reason}")
            self._reasons_given.add(reason)
            self._is_in_trouble = True
