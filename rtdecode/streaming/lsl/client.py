"""The receiving end of a published stream, for the program that drives a robot."""

import math
import threading
from contextlib import suppress
from typing import NamedTuple, Self
from xml.etree.ElementTree import fromstring

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RtdecodeError, StreamError
from rtdecode._core.frame import REST, STATUS_CODES, Frame, Status
from rtdecode.recordings.description import Description
from rtdecode.streaming import lsl
from rtdecode.streaming.lateness import Lateness
from rtdecode.streaming.lsl.discovery import SEARCH_SECONDS, find_stream
from rtdecode.streaming.lsl.inlet import Inlet

_PULL_SECONDS = 0.05
_IRREGULAR_HZ = 100.0  # frames of a stream with no rate are taken to be at least this far apart
_STATUSES = {float(code): status for status, code in STATUS_CODES.items()}


class _Columns(NamedTuple):
    """Where a stream of frames has what. All that come before the status are coordinates.

    Each list is empty if the stream lacks that. `state` is its number's and the presses'.
    """

    status: int
    confidence: list[int]
    velocity: list[int]
    state: list[int]
    state_names: tuple[str, ...]

    @classmethod
    def of(cls, stream: Description) -> "_Columns":
        def typed(kind: str) -> list[int]:
            return [i for i, channel in enumerate(stream.channels) if channel.type.lower() == kind]

        def refusal(cause: str) -> StreamError:
            return StreamError(f"The stream {stream.name} {cause}.")

        if not (stream.decoded and stream.is_numeric and (status := typed("status"))):
            raise refusal(
                "does not carry decoded frames. Name the stream that the decoder publishes. "
                "Another program's needs desc/rtdecode/decoded set to true, and a channel of type "
                "Status"
            )
        if len(velocity := typed("velocity")) not in (0, status[0]):
            raise refusal(
                f"has {status[0]} coordinates and {len(velocity)} velocities. Give it one for "
                "each, or none"
            )
        names: tuple[str, ...] = ()
        if state := typed("state") + typed("presses"):
            with suppress(msgspec.DecodeError):
                names = msgspec.json.decode(stream.channels[state[0]].unit, type=tuple[str, ...])
            if not names or REST in names[1:] or len(state) != 2:
                raise refusal(
                    "has states that cannot be read. Give it one channel of type Presses, and one "
                    'of type State whose unit is a list that begins with rest: ["rest", "grasp"]'
                )
        return cls(status[0], typed("confidence"), velocity, state, names)


class _Received(NamedTuple):
    sample: Array
    velocity: Array
    timestamp: float
    made_at: float  # the time on our clock from which its age counts


class FrameClient:
    """Gives the newest frame of a published stream, if it is safe to act on.

    A thread takes frames as they arrive and keeps only the newest, so a slow caller never works
    through a queue. If the publisher restarts, the client reconnects. Use it in a `with` block, or
    call `close`.

    Parameters
    ----------
    name : str
        The name that the frames are published under.
    max_age_seconds : float, default 0.2
        A frame is stale once its newest ECoG sample is older than this.
    search_seconds : float, default 5
        How long to wait for the stream to appear.
    lan : bool, default False
        Search the network, and not only this machine. The first use of LSL in a process decides.

    Attributes
    ----------
    coordinates : tuple of str
        The names of the values in a frame's `position`.
    units : tuple of str
        Their units, as the stream declares them.
    states : tuple of str
        The names that a frame's `state` can have. Empty if the stream has no states.
    reason : str
        Why `newest` last gave None, or "" if it gave a frame.

    Raises
    ------
    StreamError
        If there is no such stream, or it does not carry decoded frames.
    """

    def __init__(
        self,
        name: str,
        max_age_seconds: float = 0.2,
        *,
        search_seconds: float = SEARCH_SECONDS,
        lan: bool = False,
    ) -> None:
        if not 0 < max_age_seconds < math.inf:
            raise InputError(f"`max_age_seconds` is {max_age_seconds:g}. Give a time above 0.")
        lsl.library(lan)
        self._inlet = Inlet(find_stream(name, search_seconds))
        self.description = self._inlet.description
        try:
            self._columns = _Columns.of(self.description)
        except StreamError:
            self._inlet.close()
            raise
        positions = self.description.channels[: self._columns.status]
        self.coordinates = tuple(channel.label for channel in positions)
        self.units = tuple(channel.unit for channel in positions)
        self.states = self._columns.state_names
        self.reason = ""
        self.max_age_seconds = max_age_seconds
        self._newest: _Received | None = None
        self._failure: RtdecodeError | None = None
        self._closing, self._has_news = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def newest(self) -> Frame | None:
        """Get the newest frame, without waiting.

        Returns
        -------
        Frame or None
            None if that frame is stale or not ok, or if there is none yet. `reason` says which.
            Until the next frame arrives, the same one is given again. If the stream carries no
            velocities, `velocity` is worked out from the frame before.

        Raises
        ------
        RtdecodeError
            If no more frames can come, as when the stream has come back with other coordinates.
        """
        if self._failure:
            raise self._failure
        newest = self._newest
        if newest is None:
            self.reason = "The client is closed." if self._closing.is_set() else "No frame yet."
            return None
        sample, velocity, timestamp, made_at = newest
        columns, n, age = self._columns, len(self.coordinates), lsl.now() - made_at
        status = _STATUSES.get(sample[n], "unknown")
        if not age <= self.max_age_seconds:
            self.reason = f"The newest frame is {age:.1f} s old."
        elif status != Status.OK:
            self.reason = f"The status is {status}."
        elif not np.isfinite([*sample, *velocity]).all():
            self.reason = "The newest frame holds NaN."
        elif columns.state and sample[columns.state[0]] not in range(len(self.states)):
            self.reason = "The newest frame has a state with no name."
        else:
            self.reason = ""
            confidence = float(sample[columns.confidence[0]]) if columns.confidence else 1.0
            frame = Frame(timestamp, sample[:n].copy(), Status.OK, confidence, (), velocity.copy())
            if columns.state:
                state, frame.presses = (int(sample[column]) for column in columns.state)
                frame.state, frame.evidence = self.states[state], math.nan
            return frame
        return None

    def wait(self, seconds: float) -> bool:
        """Wait until a frame has arrived since the last wait, so as to act on it at once.

        Parameters
        ----------
        seconds : float
            The longest wait.

        Returns
        -------
        bool
            Whether one has. Ask `newest` either way, since the last may have gone stale.
        """
        if has_news := self._has_news.wait(seconds):
            self._has_news.clear()
        return has_news

    def close(self) -> None:
        """Disconnect. From then on, `newest` gives None."""
        self._closing.set()
        self._thread.join()
        self._inlet.close()
        self._newest = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self) -> None:
        inlet, lateness, uid = self._inlet, Lateness(longest_delay=0.0), None
        try:
            while not self._closing.is_set():
                samples, timestamps = inlet.pull(_PULL_SECONDS)
                if not len(timestamps):
                    continue
                if inlet.uid != uid:
                    uid = inlet.uid
                    replayed = fromstring(inlet.xml).findtext("desc/rtdecode/replayed") == "true"
                    lateness.restart()
                made_at, timestamp = lsl.now(), timestamps.item(-1)
                if not math.isfinite(timestamp):
                    made_at = -math.inf
                elif not replayed:  # a replay has the recording's timestamps, at any speed
                    lateness.see(made_at, timestamp, len(timestamps), inlet.offset)
                    made_at -= lateness.seconds
                samples = samples.astype(float, copy=False)
                velocity = self._velocity(samples, timestamps + inlet.offset)
                self._newest = _Received(samples[-1], velocity, timestamp + inlet.offset, made_at)
                self._has_news.set()
        except RtdecodeError as error:
            self._failure = error
        except Exception as error:
            self._failure = StreamError(
                f"The frames are no longer read, because of a fault in rtdecode ({error!r}). "
                "Make a new client, and report the fault."
            )

    def _velocity(self, samples: Array, timestamps: Array) -> Array:
        """That of the last of these samples."""
        n = len(self.coordinates)
        if self._columns.velocity:
            return np.asarray(samples[-1].take(self._columns.velocity))
        if len(samples) > 1:
            before, then = samples[-2], timestamps[-2]
        elif self._newest:
            before, then = self._newest.sample, self._newest.timestamp
        else:
            return np.zeros(n)
        seconds = max(1 / (self.description.rate or _IRREGULAR_HZ), timestamps[-1] - then)
        return np.asarray((samples[-1, :n] - before[:n]) / seconds)
