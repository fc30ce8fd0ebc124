"""Noticing dead electrodes and occluded markers during a recording, when they can be mended."""

import time
from typing import TYPE_CHECKING

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.words import listed
from rtdecode.recordings.description import Description
from rtdecode.streaming.session.commands import Stop

if TYPE_CHECKING:
    from rtdecode.streaming.session import Session

LOST_SECONDS = 1.0


class StreamQuality:
    """Watches a stream's newest sample. It needs no model, and finds only the plainest faults."""

    def __init__(self, description: Description) -> None:
        self._inputs = description.inputs() if description.is_brain else None
        outputs = description.outputs(description.is_brain) if description.is_numeric else []
        self._markers = [output for output in outputs if output.target.is_marker]
        self._previous: Array | None = None
        self._updated_at = time.monotonic()
        self._changed_at, self._seen_at = np.full((2, len(description.channels)), self._updated_at)

    def update(self, sample: Array) -> None:
        if self._inputs or self._markers:
            now, finite = time.monotonic(), np.isfinite(sample)
            self._changed_at[finite & (sample != self._previous)] = now
            for marker in self._markers:  # a tracker may mark an occlusion by its confidence alone
                if np.isfinite(marker.values(sample)).all():
                    self._seen_at[marker.columns] = now
            self._previous, self._updated_at = sample.copy(), now

    def see(self, samples: Array, timestamps: Array) -> None:
        self.update(samples[-1])

    @property
    def problems(self) -> list[str]:
        since, inputs = self._updated_at - LOST_SECONDS, self._inputs
        channels = zip(inputs.names, inputs.columns, strict=True) if inputs else ()
        found = {
            "flat or NaN": [name for name, c in channels if self._changed_at[c] < since],
            "unseen": [
                m.target.name for m in self._markers if self._seen_at[m.columns].min() < since
            ],
        }
        return [f"{listed(names, 3)} {why}" for why, names in found.items() if names]


class RecordingWatch:
    """An observer for a session that only records. It ends the session if the file fails."""

    def __init__(self, session: "Session") -> None:
        assert session.recording
        self._session, self._recording = session, session.recording
        self._followers = session.followers
        self._quality = {
            inlet: StreamQuality(inlet.description) for inlet in self._recording.streams
        }
        for inlet, quality in self._quality.items():
            inlet.listeners.append(quality.see)
        self.seconds = 0.0
        session.observers.add(self)

    def tick(self) -> None:
        if (seconds := self._recording.seconds) is None:
            self._session.controls.submit(Stop())
        self.seconds = seconds or self.seconds

    @property
    def silent(self) -> dict[str, float]:
        """The streams that have stopped, and for how many seconds."""
        stopped = [follower.inlet for follower in self._followers if follower.problem]
        return {inlet.description.name: inlet.silent_seconds for inlet in stopped}

    @property
    def summary(self) -> tuple[str, ...]:
        """A line for each stream."""
        silent, lines = self.silent, []
        for inlet, recorded in self._recording.streams.items():
            name = inlet.description.name
            parts = [f"{name}: {recorded.n_samples:,} samples"]
            parts += [f"and none for the last {silent[name]:.0f} s"] if name in silent else []
            lines.append(
                ", ".join(parts + [f"with {each}" for each in self._quality[inlet].problems])
            )
        return tuple(lines)
