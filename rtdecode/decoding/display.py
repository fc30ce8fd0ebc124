"""What a window needs to know about a decoding session. These pass between processes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import REST
from rtdecode._core.targets import Target

if TYPE_CHECKING:
    from rtdecode.decoding.true_time import Mark, Slots
    from rtdecode.model.model import Model

ECOG_RATE_HZ = 250.0  # about as much as a trace on a screen can show

_OUTAGE = (
    "No samples were recorded here: the amplifier or the network was down, or the recording was "
    "paused. If that was not meant, check them before the next session."
)


@dataclass(frozen=True, eq=False)
class Scene:
    """What stays the same throughout. `ecog_rate` is that of the samples in an `Update`.

    `can_hold` says whether the session takes an operator's hold. `up` is as in `Recording`.
    `is_steered` is for a task's model. While its task runs, `shows_target` says that an update's
    `recorded` is the target. `simulated` is said of the source, and `model_simulated` of the model.
    """

    source: str
    simulated: bool
    targets: tuple[Target, ...]
    pose_range: Array
    channels: tuple[str, ...]
    unusable: frozenset[str]
    ecog_rate: float
    bands_hz: Array
    window_seconds: float
    hop_seconds: float
    can_hold: bool = False
    up: str = ""
    is_steered: bool = False
    shows_target: bool = False
    model_simulated: bool = False
    has_states: bool = False

    @classmethod
    def of(cls, model: "Model", source: str, simulated: bool, up: str = "") -> Self:
        usable = zip(model.channels, model.alignment.usable, strict=True)
        return cls(
            source,
            simulated,
            model.target_spec.targets,
            model.mapping.pose_range,
            model.channels,
            frozenset(name for name, is_usable in usable if not is_usable),
            model.rate / Thinning(model.rate).stride,
            np.array(model.recipe.filters.power_centres_hz),
            model.features.window_seconds,
            model.features.hop_seconds,
            up=up or model.up,
            is_steered=model.steers_cursor,
            model_simulated=model.training.simulated,
            has_states=bool(model.states),
        )


@dataclass(frozen=True, eq=False)
class Update:
    """The frames since the last update, as columns, and the state of the session.

    `recorded` is NaN where the real movement is unknown. `ecog` is (samples, channels).
    `reason` is the newest frame's, and `held` says whether the operator holds the output.
    `drift` is `Decoder.drift`. `has_model` is false until a task from nothing has made its first.
    `state`, `presses` and `evidence` are the newest frame's.
    """

    time: Array
    position: Array
    status: Array
    confidence: Array
    recorded: Array
    ecog: Array
    tensor: Array | None = None
    faults: dict[str, str] = field(default_factory=dict)
    latency_seconds: float | None = None
    skipped: int = 0
    recording_seconds: float | None = None
    alarm: str = ""
    reason: str = ""
    held: bool = False
    drift: float = 0.0
    has_model: bool = True
    state: str = REST
    presses: int = 0
    evidence: float = 0.0


@dataclass(frozen=True)
class Frozen:
    """No more updates will come, although decoding goes on."""

    message: str


@dataclass(frozen=True, eq=False)
class Review:
    """A decoded recording. Frame i ends at row `ecog_ends[i]` of `ecog`.

    `bins` are the tensors' time bins in order, after one window of zeros. Its length, and the
    places that `update` takes, count `slots`: the frames, and the hops of any outages between them.
    """

    scene: Scene
    time: Array
    position: Array
    status: Array
    confidence: Array
    recorded: Array
    ecog: Array
    ecog_ends: Array
    bins: Array
    hops_per_bin: int
    faults: dict[int, dict[str, str]]
    reasons: dict[int, str]
    drift: Array
    notes: tuple[str, ...]
    slots: "Slots"
    marks: tuple["Mark", ...]
    state: Array
    presses: Array
    evidence: Array

    def __len__(self) -> int:
        return len(self.slots.frame)

    def update(self, first: int, last: int) -> Update:
        """The slots from `first` to `last`, both included. In an outage they are stalled."""
        which = slice(first, last + 1)
        frames, outage = self.slots.frame[which], self.slots.is_outage[which]
        newest = int(frames[-1])
        oldest_bin = (newest + 1) // self.hops_per_bin
        n_bins = len(self.bins) - len(self.time) // self.hops_per_bin
        return Update(
            self.time[frames],
            self.position[frames],
            self.slots.statuses(self.status, which),
            np.where(outage, 0, self.confidence[frames]),
            np.where(outage[:, None], np.nan, self.recorded[frames]),
            self._ecog_of(frames, outage),
            self.bins[oldest_bin : oldest_bin + n_bins].transpose(1, 2, 0).astype(float),
            self.faults.get(newest, {}),
            reason=_OUTAGE if outage[-1] else self.reasons.get(newest, ""),
            drift=float(self.drift[newest]),
            state=str(self.state[newest]),
            presses=int(self.presses[newest]),
            evidence=float(self.evidence[newest]),
        )

    def _ecog_of(self, frames: Array, outage: Array) -> Array:
        """NaN in an outage."""
        n_per_hop = round(self.scene.hop_seconds * self.scene.ecog_rate)
        nothing = np.full((n_per_hop, self.ecog.shape[1]), np.nan, np.float32)
        starts, stops = np.where(frames, self.ecog_ends[frames - 1], 0), self.ecog_ends[frames]
        slots = zip(starts, stops, outage, strict=True)
        return np.concatenate([nothing if is_out else self.ecog[a:b] for a, b, is_out in slots])


class Thinning:
    """Keeps every `stride`-th sample of a signal that comes in chunks."""

    def __init__(self, rate: float) -> None:
        self.stride = max(1, int(rate / ECOG_RATE_HZ))
        self._seen = 0

    def __call__(self, samples: Array) -> Array:
        first, self._seen = -self._seen % self.stride, self._seen + len(samples)
        return samples[first :: self.stride].copy()
