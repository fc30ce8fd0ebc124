"""Noticing dead electrodes and occluded markers during a recording, when they can be mended."""

import time

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.words import listed
from rtdecode.recordings.description import Description

LOST_SECONDS = 1.0


class StreamHealth:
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

    @property
    def troubles(self) -> list[str]:
        since, inputs = self._updated_at - LOST_SECONDS, self._inputs
        channels = zip(inputs.names, inputs.columns, strict=True) if inputs else ()
        found = {
            "flat or NaN": [name for name, c in channels if self._changed_at[c] < since],
            "unseen": [
                m.target.name for m in self._markers if self._seen_at[m.columns].min() < since
            ],
        }
        return [f"{listed(names, 3)} {why}" for why, names in found.items() if names]
