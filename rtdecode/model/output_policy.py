"""The part of a model that says what is done to a pose before it goes out."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

from rtdecode._core.errors import InputError

MAX_SMOOTHING_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class OutputPolicy:
    """Settings of the output stage. None of them needs training.

    Parameters
    ----------
    workspace_margin : float or None
        How far a coordinate may leave its range in training, as a share of that range. `None`
        lifts the limit.
    speed_factor : float or None
        Each target's top speed, as a multiple of its highest in training. `None` lifts the limit.
    max_speed : float or None
        A top speed for every 3-D marker, in its unit a second, such as a robot's own.
    keep_bones : bool
        Whether markers that kept their distance in training go on keeping it.
    steadiness : float
        How firmly changes as small as the decoder's noise are smoothed away; 0 for not at all.
        Larger changes pass at once.
    smoothing_seconds : float
        The time constant, and so the delay, of a one-pole filter on the positions; 0 for none.
    gate : bool
        Whether the pose is held while the model's gate says that the subject rests.
    gate_opens_above, gate_shuts_below : float
        Thresholds on the log-odds of moving. They differ so that the gate does not chatter.
    """

    workspace_margin: float | None = 0.1
    speed_factor: float | None = 1.1
    max_speed: float | None = None
    keep_bones: bool = True
    steadiness: float = 1.0
    smoothing_seconds: float = 0.0
    gate: bool = False
    gate_opens_above: float = 0.0
    gate_shuts_below: float = -1.0

    def __post_init__(self) -> None:
        if not 0 <= self.smoothing_seconds <= MAX_SMOOTHING_SECONDS:
            raise InputError(
                f"`smoothing_seconds` is {self.smoothing_seconds:g}. Give it in seconds, "
                f"from 0 to {MAX_SMOOTHING_SECONDS:g}."
            )
        for name, least in [
            ("workspace_margin", 0),
            ("speed_factor", 1e-3),
            ("max_speed", 1e-9),
            ("steadiness", 0),
        ]:
            value = getattr(self, name)
            if value is None and name != "steadiness":
                continue
            if not isinstance(value, Real) or not least <= float(value) <= 1e9:
                lowest = "above 0" if least else "of 0 or more"
                raise InputError(f"`{name}` is {value!r}. Give a number {lowest}.")

    @classmethod
    def unlimited(cls) -> Self:
        """Make the policy that passes each decoded pose on as it is.

        Returns
        -------
        OutputPolicy
        """
        return cls(workspace_margin=None, speed_factor=None, keep_bones=False, steadiness=0.0)
