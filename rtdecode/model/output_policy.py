"""The part of a model that says what is done to a pose before it goes out."""

from dataclasses import dataclass

from rtdecode._core.errors import InputError

MAX_SMOOTHING_SECONDS = 5.0


@dataclass(frozen=True)
class OutputPolicy:
    """Settings of the output stage. None of them needs training.

    Parameters
    ----------
    smoothing_seconds : float
        The time constant, and so the delay, of a one-pole filter on the positions; 0 for none.
    gate : bool
        Whether the pose is held while the model's gate says that the subject rests.
    gate_opens_above, gate_shuts_below : float
        Thresholds on the log-odds of moving. They differ so that the gate does not chatter.
    """

    smoothing_seconds: float = 0.0
    gate: bool = False
    gate_opens_above: float = 0.0
    gate_shuts_below: float = -1.0

    def __post_init__(self) -> None:
        if not 0 <= self.smoothing_seconds <= MAX_SMOOTHING_SECONDS:
            raise InputError(
                f"The smoothing is {self.smoothing_seconds:g}. Give it in seconds, "
                f"from 0 to {MAX_SMOOTHING_SECONDS:g}."
            )
