"""An LSL inlet that never blocks for long, and outlives its source's restarts."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError, StreamError
from rtdecode.recordings.description import Description
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.discovery import Found

SILENT_SECONDS = 0.4  # with no sample for this long, a source is stalled
OFFSET_EVERY_SECONDS = 5.0

_OPEN_SECONDS = 3.0
_REOPEN_SECONDS = 0.5
_GLANCE_SECONDS = 0.05
_GONE_SECONDS = 3.0  # a running source answers a search several times in this long
_BUFFER_BYTES = 2**27
_BUFFER_SECONDS_RANGE = (20, 360)
_PULL_SECONDS = 0.25  # of samples, at most


class Tap(Protocol):
    """Sees everything that an inlet receives, as it was sent."""

    def samples(self, samples: Array, timestamps: Array) -> None: ...

    def clock_offset(self, time: float, offset: float) -> None: ...


class _Connection(NamedTuple):
    inlet: Any
    uid: str
    xml: str


class Inlet:
    """Timestamps stay as the source made them. Adding `offset` gives this machine's LSL clock.

    When the source falls silent, a new one of the same name takes its place if it has the same
    channels, units and rate, and is refused otherwise. liblsl's own recovery checks none of that.
    """

    def __init__(self, found: Found) -> None:
        self._pylsl = lsl.library()
        self._failures = (self._pylsl.util.TimeoutError, self._pylsl.util.LostError)
        try:
            self._connection = self._connect(found, _OPEN_SECONDS)
        except self._failures as error:
            raise StreamError(
                f"The stream {found.name} was found, and did not answer. Restart its source, and "
                "check that no firewall blocks it."
            ) from error
        self.description = Description.from_xml(self.xml)
        self.offset = 0.0
        self.tap: Tap | None = None
        self.listeners: list[Callable[[Array, Array], None]] = []  # told of samples, as the tap is
        self._found = found
        self._former: set[str] = set()
        self._most = max(64, int(_PULL_SECONDS * found.rate))
        self._empty = np.empty((0, found.n_channels), np.float32), np.empty(0)
        self._watch: Any = None  # a resolver, kept only while silent, as it uses up LSL's ports
        self._heard = self._answered = time.monotonic()
        self._measure_offset(_OPEN_SECONDS)
        self._offset_due = 0.0  # measure again at the first samples, so that a tap records it

    @property
    def xml(self) -> str:
        return self._connection.xml

    @property
    def uid(self) -> str:
        """It changes when the source restarts."""
        return self._connection.uid

    @property
    def is_gone(self) -> bool:
        """Whether the source has ended, as opposed to having nothing to send."""
        return time.monotonic() - max(self._heard, self._answered) > _GONE_SECONDS

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._heard

    def pull(self, timeout: float, wanted: int = 1) -> tuple[Array, Array]:
        """Samples as soon as `wanted` have arrived, or those there are after `timeout`."""
        inlet = self._connection.inlet
        try:
            # If a source without a source_id ends, a pull that is still waiting loses its samples.
            if wanted > 1 and self._found.source_id and inlet.samples_available() < wanted:
                samples, timestamps = inlet.pull_chunk(timeout, wanted, as_numpy=True)
            else:
                samples, timestamps = inlet.pull_chunk(
                    timeout, self._most, min_samples=1, as_numpy=True
                )
        except self._pylsl.util.LostError:  # a source without a source_id has gone
            time.sleep(timeout)
            samples, timestamps = self._empty
        if self.silent_seconds > SILENT_SECONDS:
            if not len(timestamps):
                self._look_for_successor()
            elif self.description.rate > 0:
                self._check_who_resumed()
        if len(timestamps):
            self._heard, self._watch = time.monotonic(), None
            if self._heard >= self._offset_due:
                self._measure_offset(0.0)
            if tap := self.tap:
                tap.samples(samples, timestamps)
            for listener in self.listeners:
                listener(samples, timestamps)
        return samples, timestamps

    def close(self) -> None:
        """Free the connection and its ports now, without waiting for garbage collection."""
        self._connection, self._watch = self._connection._replace(inlet=None), None

    def drain(self) -> bool:
        """Pull all that has arrived, for the tap and the listeners. Returns whether any had."""
        n = first = len(self.pull(0.0)[0])
        while n == self._most:
            n = len(self.pull(0.0)[0])
        return first > 0

    def _connect(self, found: Found, timeout: float) -> _Connection:
        per_second = max(found.rate, 1) * (8 * found.n_channels + 64)
        seconds = int(np.clip(_BUFFER_BYTES / per_second, *_BUFFER_SECONDS_RANGE))
        inlet = self._pylsl.StreamInlet(found.info, max_buflen=seconds, recover=True)
        xml = inlet.info(timeout).as_xml()  # without this, the first pull can hang
        inlet.open_stream(timeout)
        return _Connection(inlet, found.uid, xml)

    def _measure_offset(self, timeout: float) -> None:
        with suppress(*self._failures):
            self.offset = self._connection.inlet.time_correction(timeout)
            self._offset_due = time.monotonic() + OFFSET_EVERY_SECONDS
            if tap := self.tap:
                tap.clock_offset(lsl.now() - self.offset, self.offset)

    def _named(self, infos: list[Any]) -> list[Found]:
        return [found for found in map(Found.of, infos) if found.name == self._found.name]

    def _look_for_successor(self) -> None:
        self._watch = self._watch or self._pylsl.ContinuousResolver(forget_after=2.0)
        running = self._named(self._watch.results())
        if any(found.uid == self.uid for found in running):
            self._answered = time.monotonic()
        new = [found for found in running if self._could_succeed(found)]
        if len(new) == 1:
            with suppress(*self._failures):
                self._adopt(self._connect(new[0], _REOPEN_SECONDS), new[0])

    def _could_succeed(self, found: Found) -> bool:
        """Whether `found` could be our source, restarted.

        It must have our source's id, or else have started on the same machine since ours fell
        silent.
        """
        if found.uid == self._connection.uid or found.uid in self._former:
            return False
        if found.source_id and found.source_id == self._found.source_id:
            return True
        age = lsl.now() - self.offset - found.info.created_at()
        return found.host == self._found.host and not self.silent_seconds < age

    def _check_who_resumed(self) -> None:
        """liblsl may have attached itself to a new source with the old one's source_id."""
        # Decoding waits for this search, so it is thorough only if liblsl did connect anew.
        reconnected = self._connection.inlet.was_clock_reset()
        seconds = lsl.search_seconds() if reconnected else _GLANCE_SECONDS
        running = self._named(self._pylsl.resolve_streams(seconds))
        same_id = [s for s in running if s.source_id == self._found.source_id]
        if same_id and all(s.uid != self._connection.uid for s in same_id):
            with suppress(*self._failures):
                xml = self._pylsl.StreamInlet(same_id[0].info, 1).info(_REOPEN_SECONDS).as_xml()
                self._adopt(_Connection(self._connection.inlet, same_id[0].uid, xml), same_id[0])

    def _adopt(self, connection: _Connection, found: Found) -> None:
        old, new = self.description, Description.from_xml(connection.xml)
        if changes := _changes(old, new):
            raise MismatchError(
                f"The stream {old.name} came back with other channels, units or rate: "
                f"{changes[0]}. Restore the source's settings, and start again."
            )
        self._former.add(self._connection.uid)
        self._connection, self._found = connection, found
        self._offset_due = 0.0


def _changes(old: Description, new: Description) -> list[str]:
    compared: list[tuple[str, object, object]] = [
        ("the channel count", len(old.channels), len(new.channels)),
        ("the rate", old.rate, new.rate),
        ("the number format", old.format, new.format),
    ]
    for n, (was, now) in enumerate(zip(old.channels, new.channels, strict=False), start=1):
        compared += [
            (f"channel {n}'s {key}", value, vars(now)[key]) for key, value in vars(was).items()
        ]
    return [f"{what} was {was!r}, and is {now!r}" for what, was, now in compared if was != now]
