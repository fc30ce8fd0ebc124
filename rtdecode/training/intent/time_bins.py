"""What a task shows its learner, once a time bin, and the channels' norms that follow from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame, Status
from rtdecode.checks.arbiter import RigModel
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.front_end import Measurements
from rtdecode.model.alignment import Alignment
from rtdecode.model.model import Model
from rtdecode.training.observations import Hops, Windows
from rtdecode.training.realigning import with_room
from rtdecode.training.survey import bad_channels, fit_alignment

CHECKS_FROM_SECONDS = 60.0  # limits that were learned from less would raise false alarms


class TimeBin(NamedTuple):
    """The newest bin at one frame, and the screen. `Screens` describes the last four fields."""

    time: float
    measurements: Measurements
    is_ok: bool
    cursor: Array
    target: Array
    is_asked: bool
    wants_click: bool = False


class BinPicker:
    """Shown every frame of a decoder from its first, it picks those that end a bin."""

    def __init__(self, model: Model) -> None:
        self._features, self._hops = model.features, 0

    def step(self, decoder: Decoder, frame: Frame) -> TimeBin | None:
        """With no target, and not asked. Only one bin in each window has the window's measures."""
        self._hops += 1
        if self._hops % self._features.hops_per_bin:
            return None
        seen = decoder.measurements()
        if self._hops % self._features.hops_per_window:
            seen = seen._replace(window=None)
        nowhere = np.full(len(frame.position), np.nan)
        return TimeBin(frame.time, seen, frame.status is Status.OK, frame.position, nowhere, False)


def todays_alignment(
    first: Model, time_bins: Sequence[TimeBin]
) -> tuple[Alignment, dict[str, str]] | None:
    """With the channels that are bad, or `None` if all are. `first` is the task's first model."""
    seen = [time_bin.measurements for time_bin in time_bins if time_bin.is_ok]
    features, jump, fault = (np.array(column) for column in list(zip(*seen, strict=True))[:3])
    hops = Hops(features, jump, fault, np.zeros(len(seen), int))
    bad = bad_channels(hops, first.recipe)
    usable = ~np.isin(np.arange(len(first.channels)), list(bad))
    if not usable.any():
        return None

    windows = Windows.of([each.window for each in seen if each.window]).complete(usable)
    today, earlier = fit_alignment(hops, windows, usable, first.recipe), first.alignment
    correction = seen[-1].correction
    rig = earlier.rig if earlier.rig.levels else RigModel()
    if today.rig.levels and len(seen) * first.features.bin_seconds >= CHECKS_FROM_SECONDS:
        levels = today.rig.levels.with_gains(-np.log(correction, dtype=float))
        rig = with_room(replace(today.rig, levels=levels), earlier.rig)
    today = replace(today, rig=rig, jump_limit=today.jump_limit / correction)
    return today, {first.channels[c]: why for c, why in sorted(bad.items())}
