"""The receiving end of a published stream, for the program that drives a robot."""

import json
import math
import threading
from typing import NamedTuple, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, RtdecodeError, StreamError
from rtdecode._core.frame import Frame, Status
from rtdecode.streaming import lsl
from rtdecode.streaming.discovery import SEARCH_SECONDS, find_stream
from rtdecode.streaming.inlet import Inlet
from rtdecode.streaming.lateness import Lateness
from rtdecode.streaming.outlet import STATUS_CODES, is_replayed

_PULL_SECONDS = 0.05
_STATUSES = {float(code): status for status, code in STATUS_CODES.items()}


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
        channels = self._inlet.description.channels
        kinds = [channel.type for channel in channels]
        if not self._inlet.description.decoded or "Status" not in kinds:
            self._inlet.close()
            raise StreamError(
                f"The stream {name} does not carry decoded frames. Name the stream that the "
                "decoder publishes."
            )
        positions = channels[: kinds.index("Status")]
        self.coordinates = tuple(channel.label for channel in positions)
        self.units = tuple(channel.unit for channel in positions)
        self._state_at = kinds.index("State") if "State" in kinds else 0
        self.states = tuple(json.loads(channels[self._state_at].unit)) if self._state_at else ()
        self.reason = ""
        self._max_age_seconds = max_age_seconds
        self._has_velocity = "Velocity" in kinds
        self._newest: _Received | None = None
        self._failure: RtdecodeError | None = None
        self._closing = threading.Event()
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
        n, age = len(self.coordinates), lsl.now() - made_at
        status = _STATUSES.get(sample[n], "unknown")
        if not age <= self._max_age_seconds:
            self.reason = f"The newest frame is {age:.1f} s old."
        elif status != Status.OK:
            self.reason = f"The status is {status}."
        elif not np.isfinite([*sample, *velocity]).all():
            self.reason = "The newest frame holds NaN."
        else:
            self.reason = ""
            confidence = float(sample[n + 1])
            frame = Frame(timestamp, sample[:n].copy(), Status.OK, confidence, (), velocity.copy())
            if at := self._state_at:
                frame.state, frame.presses = self.states[int(sample[at])], int(sample[at + 1])
                frame.evidence = math.nan
            return frame
        return None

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
                    uid, replayed = inlet.uid, is_replayed(inlet.xml)
                    lateness.restart()
                made_at, timestamp = lsl.now(), timestamps.item(-1)
                if not math.isfinite(timestamp):
                    made_at = -math.inf
                elif not replayed:  # a replay has the recording's timestamps, at any speed
                    lateness.see(made_at, timestamp, len(timestamps), inlet.offset)
                    made_at -= lateness.seconds
                velocity = self._velocity(samples, timestamps + inlet.offset)
                self._newest = _Received(samples[-1], velocity, timestamp + inlet.offset, made_at)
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
        if self._has_velocity:
            return np.asarray(samples[-1, n + 2 : 2 * n + 2])
        if len(samples) > 1:
            before, then = samples[-2], timestamps[-2]
        elif self._newest:
            before, then = self._newest.sample, self._newest.timestamp
        else:
            return np.zeros(n)
        seconds = max(1 / self._inlet.description.rate, timestamps[-1] - then)
        return np.asarray((samples[-1, :n] - before[:n]) / seconds)
