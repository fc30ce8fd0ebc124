"""The part of a model that says what is done to a pose before it goes out."""

from dataclasses import dataclass
from typing import Annotated, Self

from rtdecode._core.parts import Part, Range

MAX_SMOOTHING_SECONDS = 5.0

_ABOVE_0, _0_OR_MORE = "Give a number above 0.", "Give a number of 0 or more."
_IN_SECONDS = f"Give it in seconds, from 0 to {MAX_SMOOTHING_SECONDS:g}."


@dataclass(frozen=True, kw_only=True)
class OutputPolicy(Part):
    """Settings of the output stage. None of them needs training.

    Parameters
    ----------
    workspace_margin : float or None
        How far a coordinate may leave its range in training, as a share of that range. `None`
        lifts the limit.
    speed_factor : float or None
        Each target's top speed, as a multiple of its highest in training. `None` lifts the limit.
    max_speed : float or None
        A top speed in units a second, such as a robot's own. It holds for each 3-D marker, and for
        all single channels together, such as x and y.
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

    workspace_margin: Annotated[float | None, Range(0, 1e9, _0_OR_MORE)] = 0.1
    speed_factor: Annotated[float | None, Range(1e-3, 1e9, _ABOVE_0)] = 1.1
    max_speed: Annotated[float | None, Range(1e-9, 1e9, _ABOVE_0)] = None
    keep_bones: bool = True
    steadiness: Annotated[float, Range(0, 1e9, _0_OR_MORE)] = 1.0
    smoothing_seconds: Annotated[float, Range(0, MAX_SMOOTHING_SECONDS, _IN_SECONDS)] = 0.0
    gate: bool = False
    gate_opens_above: float = 0.0
    gate_shuts_below: float = -1.0

    @classmethod
    def unlimited(cls) -> Self:
        """Make the policy that passes each decoded pose on as it is.

        Returns
        -------
        OutputPolicy
        """
        return cls(workspace_margin=None, speed_factor=None, keep_bones=False, steadiness=0.0)
