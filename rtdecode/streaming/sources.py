"""Where the live loop gets its samples: what a source offers, and the one for LSL."""

import math
from collections.abc import Collection
from typing import NamedTuple, Protocol

from rtdecode._core.arrays import Array
from rtdecode._core.channels import auxiliary_inputs, left_out_notes
from rtdecode._core.errors import MismatchError
from rtdecode._core.findings import Finding
from rtdecode.model.model import Model
from rtdecode.recordings.clock import LATEST_SECONDS, is_time
from rtdecode.recordings.units import to_microvolts
from rtdecode.streaming import lsl
from rtdecode.streaming.lateness import STALE_SECONDS, Lateness
from rtdecode.streaming.lsl.inlet import SILENT_SECONDS, Inlet

_LONGEST_DELAY_SECONDS = 0.25  # that an amplifier and its driver may add, as a matter of course


class Chunk(NamedTuple):
    """Samples in µV. A frame whose time is before `stale_before` is too old to be sent out.

    `earliest` is the least of the timestamps, where that is known.
    """

    samples: Array
    timestamps: Array
    stale_before: float = -math.inf
    earliest: float = -math.inf


class Source(Protocol):
    """`offset` is what must be added to a timestamp to give the time that a frame goes out with.

    It is `None` for a recording, whose frames keep their times.
    """

    @property
    def offset(self) -> float | None: ...

    @property
    def stall_reason(self) -> str: ...

    @property
    def finished(self) -> bool: ...

    def pull(self, timeout: float, wanted: int) -> Chunk | None:
        """The next samples, or `None` if none came in time. A hop needs `wanted` more samples."""

    def age(self, timestamp: float) -> float:
        """Seconds since the sample with this timestamp was due."""

    def stall_time(self) -> float | None:
        """The present time on the source's clock if the source has stalled, or else `None`."""


class LslSource:
    """A model's channels from an inlet, matched by name and converted to microvolts."""

    finished = False

    def __init__(self, inlet: Inlet, model: Model) -> None:
        description = inlet.description
        source = f"The stream {description.name}"
        if not description.is_numeric:
            raise MismatchError(Finding("text_stream", name=description.name))
        inputs = description.inputs()
        montage = model.recipe.montage
        n_unnamed = None if inputs.named else montage.n_unnamed
        inputs = inputs.with_auxiliary(
            auxiliary_inputs(model.channels, inputs.names, list(inputs.auxiliary), n_unnamed)
        )
        places = montage.find_channels(inputs.names, inputs.named, description.rate, source)
        read = [inputs.names[place] for place in places]
        self.notes = inputs.notes + left_out_notes(read, inputs.left_out)
        self._inlet = inlet
        self._columns, self._scale = inputs.columns[places], inputs.scale[places]
        self._names = dict(zip(read, model.channels, strict=True))
        in_order = self._columns.tolist() == list(range(len(description.channels)))
        self._as_it_comes = (
            in_order and description.format == "float32" and (self._scale == 1).all()
        )
        # No frame is ok within the first window, so samples that queued up at the start may pass.
        window = round(model.features.window_seconds * model.rate)
        self._lateness, self._uid = Lateness(_LONGEST_DELAY_SECONDS, window), inlet.uid
        self._untimed = False
        self._fresh_at = lsl.now()

    def own_names(self, names: Collection[str]) -> tuple[str, ...]:
        """What the model calls those of the stream's channels that it reads."""
        return tuple(own for name, own in self._names.items() if name in names)

    @property
    def offset(self) -> float:
        return self._inlet.offset

    @property
    def stall_reason(self) -> str:
        name = self._inlet.description.name
        if self._inlet.silent_seconds > SILENT_SECONDS:
            return f"No samples are arriving from {name}. Check the amplifier and its program."
        if self._untimed:
            return f"The samples of {name} have no usable timestamps. Restart its source."
        return (
            f"The samples of {name} are arriving late. Check the load on the computers and the "
            "network, and restart the source."
        )

    def pull(self, timeout: float, wanted: int) -> Chunk | None:
        inlet, lateness = self._inlet, self._lateness
        raw, timestamps = inlet.pull(timeout, wanted)
        if not len(timestamps):
            return None
        times = timestamps.tolist()  # for so few, Python is quicker than NumPy from a cold start
        if not (abs(sum(times)) < LATEST_SECONDS and min(times) >= 0):
            timed = is_time(timestamps)  # reading a recording drops the same samples
            raw, timestamps, times = raw[timed], timestamps[timed], timestamps[timed].tolist()
        self._untimed = not len(timestamps)
        if self._untimed:
            return None
        if inlet.uid != self._uid:
            self._uid = inlet.uid
            lateness.restart()
        now, usual_before = lsl.now(), lateness.usual
        lateness.see(now, times[-1], len(times), inlet.offset)
        if lateness.seconds <= STALE_SECONDS:
            self._fresh_at = now
            # A chunk that comes earlier than usual does not make its own first samples stale.
            stale_before = now - max(usual_before, lateness.usual) - STALE_SECONDS
        else:
            stale_before = math.inf
        samples = raw if self._as_it_comes else to_microvolts(raw, self._columns, self._scale)
        return Chunk(samples, timestamps, stale_before, min(times))

    def age(self, timestamp: float) -> float:
        return lsl.now() - timestamp - self.offset

    def stall_time(self) -> float | None:
        now = lsl.now()
        if now - self._fresh_at <= SILENT_SECONDS:
            return None
        return now - (self._lateness.usual if self._lateness.usual < math.inf else self.offset)
