"""Which channels are brain. Every file format and every live stream is judged here.

A declared type comes first, then the unit, and then the name. The type "EEG" settles nothing,
because many amplifiers and formats give it to every channel.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channel_names import (
    AUXILIARY,
    TRIGGER,
    is_spare_input,
    kind_by_name,
)
from rtdecode._core.channels import default_names
from rtdecode.recordings.units import is_other_quantity, microvolts_per, millimetres_per

SCALP_EEG = "scalp EEG"  # the type "EEG", where somebody chose it channel by channel
_EXACT_BRAIN_TYPES = ("ecog", "ieeg", "seeg", "lfp", "dbs", SCALP_EEG.lower())
BRAIN_TYPES = (*_EXACT_BRAIN_TYPES, "eeg", "ephys")

_NO_TYPES = ("", "n/a", "unknown")
_TRIGGER_TYPES = re.compile(r"trig.*|stim.*|markers?|events?|status|digital.*|sync.*", re.I)
_OTHER_TYPES = re.compile(
    r"aux.*|misc|other|force|acc.*|gyro.*|pos(ition.*)?|orientation.*|analog|temp.*|ref|bio|"
    r"sysclock|pd|eyegaze|pupil|dac",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Channel:
    """A channel as its source describes it. A value times `scaling_factor` is in `unit`."""

    label: str = ""
    type: str = ""
    unit: str = ""
    marker: str = ""
    scaling_factor: float = 1.0

    @property
    def is_trigger(self) -> bool:
        """For a channel that is not brain: whether its values are codes of events."""
        return bool(_TRIGGER_TYPES.fullmatch(self.type)) or kind_by_name(self.label) == TRIGGER


@dataclass(frozen=True)
class Inputs:
    """A source's brain channels: their names, columns and microvolts per count.

    `auxiliary` has the column and the scale of each other channel. `left_out` has the reason for
    each of those, and for each brain channel that is no input by default.
    """

    names: tuple[str, ...]
    named: bool
    columns: Array
    scale: Array
    unknown_units: tuple[str, ...]
    auxiliary: Mapping[str, tuple[int, float]]
    left_out: Mapping[str, str]

    @property
    def notes(self) -> list[str]:
        return [
            f"The unit {unit!r} is unknown, and is read as microvolts."
            for unit in self.unknown_units
        ]

    def with_auxiliary(self, names: Sequence[str]) -> "Inputs":
        """With these auxiliary channels after the brain's."""
        columns, scale = with_columns(self.columns, self.scale, [self.auxiliary[n] for n in names])
        return replace(self, names=(*self.names, *names), columns=columns, scale=scale)


def with_columns(
    columns: Array, scale: Array, added: Sequence[tuple[int, float]]
) -> tuple[Array, Array]:
    return (
        np.append(columns, np.array([column for column, _ in added], columns.dtype)),
        np.append(scale, np.array([factor for _, factor in added], scale.dtype)),
    )


def inputs_among(channels: Sequence[Channel], unfit: Mapping[int, str] | None = None) -> Inputs:
    """Sort a source's channels. A missing unit means microvolts.

    `unfit` has the reason for each column that cannot be an input, whatever it records.
    """
    numbered = default_names(len(channels))
    names = [channel.label or numbered[i] for i, channel in enumerate(channels)]
    reasons = [why or (unfit or {}).get(i, "") for i, why in enumerate(why_not_brain(channels))]
    scale = [(microvolts_per(c.unit) or 1) * c.scaling_factor for c in channels]
    brain = [i for i, why in enumerate(reasons) if not why]
    brain_names = {names[i] for i in brain}
    others = [i for i, why in enumerate(reasons) if why and names[i] not in brain_names]
    left_out = {names[i]: reasons[i] for i in others}
    types = {names[i]: channels[i].type.lower() for i in brain}
    if "ecog" in types.values():
        left_out |= {
            name: f"{kind.split()[-1].upper()}, not ECoG"
            for name, kind in types.items()
            if kind not in ("ecog", "ieeg", *_NO_TYPES)
        }
    units = {channels[i].unit for i in brain}
    return Inputs(
        names=tuple(names[i] for i in brain),
        named=any(channel.label for channel in channels),
        columns=np.array(brain, int),
        scale=np.array([scale[i] for i in brain], np.float32),
        unknown_units=tuple(sorted(unit for unit in units if unit and not microvolts_per(unit))),
        auxiliary={names[i]: (i, scale[i]) for i in others},
        left_out=left_out,
    )


def why_not_brain(channels: Sequence[Channel]) -> list[str]:
    """For each of one source's channels, why it is not brain. It is empty for one that is."""
    has_brain_types = any(channel.type.lower() in BRAIN_TYPES for channel in channels)
    reasons = [_why_not_brain(channel, has_brain_types) for channel in channels]
    # A general-purpose socket is taken for brain only if the source has nothing else.
    spare = [
        channel.type.lower() not in _EXACT_BRAIN_TYPES
        and (is_spare_input(channel.label) or is_spare_input(channel.type))
        for channel in channels
    ]
    if all(why or is_spare for why, is_spare in zip(reasons, spare, strict=True)):
        return reasons
    return [
        why or (AUXILIARY if is_spare else "") for why, is_spare in zip(reasons, spare, strict=True)
    ]


def _why_not_brain(channel: Channel, beside_brain_types: bool) -> str:
    kind = channel.type.lower()
    if kind not in (*BRAIN_TYPES, *_NO_TYPES):
        is_known = _OTHER_TYPES.fullmatch(kind) or _TRIGGER_TYPES.fullmatch(kind)
        if beside_brain_types or is_known or kind_by_name(channel.type):
            return f"of type {channel.type}"
    if is_other_quantity(channel.unit) or millimetres_per(channel.unit):
        return f"measured in {channel.unit}"
    named = kind_by_name(channel.label)
    if named and kind not in _EXACT_BRAIN_TYPES:
        return f"{named}, by its name"
    return ""
