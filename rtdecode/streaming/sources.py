"""Where the live loop gets its samples: what a source offers, and the one for LSL."""

from collections import deque
from typing import NamedTuple, Protocol

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode.model.model import Model
from rtdecode.recordings.units import to_microvolts
from rtdecode.streaming import lsl
from rtdecode.streaming.inlet import SILENT_SECONDS, Inlet

STALE_SECONDS = 0.5  # a frame this much later than usual is skipped

_PULLS_REMEMBERED = 100


class Chunk(NamedTuple):
    """Samples in µV. A frame whose time is before `stale_before` is too old to be sent out."""

    samples: Array
    timestamps: Array
    stale_before: float = float("-inf")


class Source(Protocol):
    """`offset` is what must be added to a timestamp to give the time that a frame goes out with."""

    @property
    def offset(self) -> float: ...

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
            raise MismatchError(f"{source} carries text. Name the ECoG's stream instead.")
        inputs = description.inputs()
        places = model.recipe.montage.find_channels(
            inputs.names, inputs.named, description.rate, source
        )
        self.notes = inputs.notes
        self._inlet = inlet
        self._columns, self._scale = inputs.columns[places], inputs.scale[places]
        in_order = self._columns.tolist() == list(range(len(description.channels)))
        self._as_it_comes = (
            in_order and description.format == "float32" and (self._scale == 1).all()
        )
        # Some sources stamp on a clock of their own, so "late" is measured from the usual age.
        self._ages: deque[float] = deque(maxlen=_PULLS_REMEMBERED)
        self._newest = float("-inf")
        self._fresh_at = lsl.now()

    @property
    def offset(self) -> float:
        return self._inlet.offset

    def pull(self, timeout: float, wanted: int) -> Chunk | None:
        usual_age = min(self._ages, default=float("inf"))
        raw, timestamps = self._inlet.pull(timeout, wanted)
        if not len(timestamps):
            return None
        now, newest = lsl.now(), timestamps.item(-1)
        if newest < self._newest - STALE_SECONDS / 2:  # the clock stepped back
            self._ages.clear()
            usual_age = float("inf")
        stale_before = now - usual_age - STALE_SECONDS
        self._ages.append(now - newest)
        self._newest = newest
        if newest >= stale_before:
            self._fresh_at = now
        samples = raw if self._as_it_comes else to_microvolts(raw, self._columns, self._scale)
        return Chunk(samples, timestamps, stale_before)

    def age(self, timestamp: float) -> float:
        return lsl.now() - timestamp - self.offset

    def stall_time(self) -> float | None:
        now = lsl.now()
        if now - self._fresh_at <= SILENT_SECONDS:
            return None
        return now - min(self._ages, default=self.offset)
