"""The first step of a day: a few seconds of the amplifier's signal, judged by the model."""

import threading
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame, Status
from rtdecode._core.progress import Progress, no_progress
from rtdecode.checks.remedies import in_runs, with_remedies

if TYPE_CHECKING:  # a window reads the findings, and need not wait for the decoder to be imported
    from rtdecode.decoding.decoder import Decoder
    from rtdecode.model.model import Model

_LASTING = 0.25  # of the frames; anything briefer is a passing artefact
_NOTABLE_GAIN = 1.1
_STEPS = 20
_NEEDS_MENDING = (Status.MISWIRED, Status.REPEATING, Status.STALLED, Status.GAP, Status.ARTEFACT)


class Check(NamedTuple):
    """`problems` each give a cause and its remedy. If `needs_mending`, no update can help."""

    summary: str
    problems: tuple[str, ...]
    needs_mending: bool


class Tally:
    """Counts what a decoder makes of the signal, after its warm-up."""

    def __init__(self) -> None:
        self._statuses, self._masked = Counter[Status](), Counter[tuple[str, str]]()
        self._reasons: dict[Status, str] = {}

    def see_frame(self, decoder: "Decoder", frame: Frame) -> None:
        if frame.status is not Status.WARMING_UP:
            self._statuses[frame.status] += 1
            self._reasons[frame.status] = frame.reason
            if frame.masked and frame.status in (Status.OK, Status.BAD_CHANNELS):
                self._masked.update(decoder.faults.items())

    def check(self, model: "Model", gain_correction: Array, stall_reason: str = "") -> Check:
        """`stall_reason` is given if the source has stalled."""
        n = self._statuses.total()
        if stall_reason or not n:
            reason = stall_reason or "Too few samples came. Check the amplifier and its program."
            return Check("The signal could not be judged.", (reason,), True)
        lasting = [
            status
            for status, count in self._statuses.most_common()
            if status is not Status.OK and count > _LASTING * n
        ]
        problems = [self._reasons[status] for status in lasting]
        problems += with_remedies(
            {name: why for (name, why), count in self._masked.items() if count > _LASTING * n}
        )
        summary = (
            f"{len(model.channels)} channels at {model.rate:g} Hz, as in the model. "
            f"{self._statuses[Status.OK] / n:.0%} of the frames were ok."
        )
        changed = np.flatnonzero(np.abs(np.log(gain_correction)) > np.log(_NOTABLE_GAIN))
        if len(changed):
            names = in_runs([model.channels[c] for c in changed], 4)
            summary += f" The gains of {names} have changed, and are corrected."
        return Check(summary, tuple(problems), any(each in _NEEDS_MENDING for each in lasting))


def check_signal(
    model: "Model", stream: str, seconds: float, progress: Progress = no_progress
) -> Check:
    """Decode the stream for a while, with nothing published or recorded.

    Raises `MismatchError` if it lacks the model's channels or rate.
    """
    from rtdecode.streaming.session import Outputs, Session

    tally, never = Tally(), threading.Event()
    with Session(model, Outputs(), lambda alarm: None) as session:
        loop = session.live(stream).loop
        session.observers.add(tally)
        for step in range(_STEPS):
            session.run(never, seconds / _STEPS)
            progress((step + 1) / _STEPS)
        newest = loop.newest
        stall_reason = newest.reason if newest and newest.status is Status.STALLED else ""
        return tally.check(model, loop.decoder.gain_correction, stall_reason)
