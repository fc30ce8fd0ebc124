"""What a window needs to know about a decoding session. These pass between processes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from rtdecode.arrays import Array
from rtdecode.targets import Target

if TYPE_CHECKING:
    from rtdecode.model import Model

ECOG_RATE_HZ = 250.0  # about as much as a trace on a screen can show


@dataclass(frozen=True, eq=False)
class Scene:
    """What stays the same throughout. `ecog_rate` is that of the samples in an `Update`."""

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
    lead_seconds: float

    @classmethod
    def of(cls, model: "Model", source: str, simulated: bool) -> Self:
        usable = zip(model.channels, model.calibration.usable, strict=True)
        return cls(
            source,
            simulated,
            model.goal.targets,
            model.pose_range,
            model.channels,
            frozenset(name for name, is_usable in usable if not is_usable),
            model.rate / ecog_stride(model.rate),
            model.features.centres_hz(model.rate),
            model.features.window_seconds,
            model.features.hop_seconds,
            model.goal.lead_seconds,
        )


@dataclass(frozen=True, eq=False)
class Update:
    """The frames since the last update, as columns, and the state of the session.

    `recorded` is NaN where the real movement is unknown. `ecog` is (samples, channels).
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


def ecog_stride(rate: float) -> int:
    return max(1, int(rate / ECOG_RATE_HZ))
