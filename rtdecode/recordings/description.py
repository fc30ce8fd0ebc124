"""A stream's header, which LSL and XDF write in the same XML, and what its channels are."""

import re
from dataclasses import dataclass
from typing import Self
from xml.etree import ElementTree

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.channels import default_names
from rtdecode._core.targets import Target
from rtdecode.recordings.units import microvolts_per, millimetres_per

BRAIN_TYPES = ("ecog", "eeg", "ieeg", "seeg", "lfp", "dbs")
FORMATS = {
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "double64": "<f8",
}

_OTHER_TYPES = re.compile(
    r"trig.*|stim.*|markers?|events?|status|aux.*|misc|emg|eog|[hv]eog|e[ck]g|resp.*|force|"
    r"acc.*|gyro.*|position.*|digital|analog|counter|sync.*|audio|gsr|temp.*|ref|bio",
    re.IGNORECASE,
)
# Many files call every channel EEG, so the other kinds are also recognised by label or unit.
_OTHER_LABELS = re.compile(
    r"(trigger|trig|trg|status|sti|stim|marker|events?|sync|aux|e[mock]g|[hv]eog|mov|force|grip|"
    r"acc|gyro|ergo|glove|finger|pos|position|cursor)(?![a-z]).*|.+[_ .:-][xyz]",
    re.IGNORECASE,
)
_OTHER_UNITS = re.compile(r"n|newtons?|k?g|deg(rees?)?|°|rad(ians?)?|%|.*/s.*", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    label: str = ""
    type: str = ""
    unit: str = ""
    marker: str = ""

    @property
    def could_be_brain(self) -> bool:
        by_name = _OTHER_TYPES.fullmatch(self.type) or _OTHER_LABELS.fullmatch(self.label)
        return not (by_name or _OTHER_UNITS.fullmatch(self.unit) or millimetres_per(self.unit))


@dataclass(frozen=True)
class Inputs:
    """A stream's brain channels: their names, columns and microvolts per count."""

    names: tuple[str, ...]
    named: bool
    columns: Array
    scale: Array
    unknown_units: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [
            f"The unit {unit!r} is unknown, and is read as microvolts."
            for unit in self.unknown_units
        ]


@dataclass(frozen=True)
class Output:
    """A target in a stream: its columns, and their factors to the target's unit."""

    target: Target
    columns: list[int]
    scale: Array

    def values(self, samples: Array) -> Array:
        return np.asarray(samples[..., self.columns] * self.scale)


@dataclass(frozen=True)
class Description:
    """A stream's header. `simulated` and `decoded` flag our streams that are not measurements."""

    name: str
    type: str
    rate: float
    channels: tuple[Channel, ...]
    format: str = "float32"
    simulated: bool = False
    decoded: bool = False

    @classmethod
    def from_xml(cls, xml: str) -> Self:
        info = ElementTree.fromstring(xml)

        def text(element: ElementTree.Element, path: str) -> str:
            return element.findtext(path, "").strip()

        count = int(text(info, "channel_count"))
        if not 0 <= count <= 2**20:
            raise ValueError(f"a stream declares {count} channels")
        channels = tuple(
            Channel(*(text(element, tag) for tag in ("label", "type", "unit", "marker")))
            for element in info.iterfind("desc/channels/channel")
        )
        if len(channels) != count:  # then we cannot tell which column each one describes
            channels = (Channel(),) * count
        return cls(
            text(info, "name"),
            text(info, "type"),
            float(text(info, "nominal_srate")),
            channels,
            text(info, "channel_format"),
            simulated=text(info, "desc/rtdecode/simulated") == "true",
            decoded=text(info, "desc/rtdecode/decoded") == "true",
        )

    def to_element(self) -> ElementTree.Element:
        info = ElementTree.Element("info")
        _add(info, name=self.name, type=self.type, channel_count=str(len(self.channels)))
        _add(info, channel_format=self.format, nominal_srate=repr(float(self.rate)))
        desc = ElementTree.SubElement(info, "desc")
        channels = ElementTree.SubElement(desc, "channels")
        for channel in self.channels:
            _add(ElementTree.SubElement(channels, "channel"), **vars(channel))
        marks = {mark: "true" for mark in ("simulated", "decoded") if getattr(self, mark)}
        _add(ElementTree.SubElement(desc, "rtdecode"), **marks)
        return info

    def to_xml(self) -> str:
        return ElementTree.tostring(self.to_element(), encoding="unicode")

    @property
    def is_numeric(self) -> bool:
        return self.format in FORMATS

    @property
    def is_brain(self) -> bool:
        types = {self.type.lower()} | {channel.type.lower() for channel in self.channels}
        return self.is_numeric and self.rate > 0 and not types.isdisjoint(BRAIN_TYPES)

    def inputs(self) -> Inputs:
        """Trigger and auxiliary channels are left out. A missing unit means microvolts."""
        named = any(channel.label for channel in self.channels)
        numbered = default_names(len(self.channels))
        columns = [i for i, channel in enumerate(self.channels) if channel.could_be_brain]
        units = [self.channels[i].unit for i in columns]
        return Inputs(
            tuple(self.channels[i].label or numbered[i] for i in columns),
            named,
            np.array(columns, int),
            np.array([microvolts_per(unit) or 1 for unit in units], np.float32),
            tuple(sorted({unit for unit in units if unit and not microvolts_per(unit)})),
        )

    def outputs(self, beside_inputs: bool = False) -> list[Output]:
        """Markers, where three channels are one's x, y and z, and then the single channels."""
        columns = [
            i for i, c in enumerate(self.channels) if not (beside_inputs and c.could_be_brain)
        ]
        axes: dict[str, list[tuple[str, int]]] = {}
        spellings: dict[str, str] = {}
        for i in columns:
            if found := self._marker_and_axis(self.channels[i]):
                axes.setdefault(spellings.setdefault(found[0].casefold(), found[0]), []).append(
                    (found[1], i)
                )
        outputs = []
        for name, found_axes in axes.items():
            if sorted(axis for axis, _ in found_axes) == ["x", "y", "z"]:
                outputs.append(self._marker(name, [i for _, i in sorted(found_axes)]))
        used = {i for output in outputs for i in output.columns}
        for i in columns:
            if i not in used:
                unnamed = self.name if len(self.channels) == 1 else f"{self.name}{i + 1}"
                target = Target(self.channels[i].label or unnamed, False, self.channels[i].unit)
                outputs.append(Output(target, [i], np.ones(1)))
        return outputs

    def _marker_and_axis(self, channel: Channel) -> tuple[str, str] | None:
        by_type = re.fullmatch(r"position([xyz])", channel.type, re.IGNORECASE)
        by_label = re.fullmatch(r"(.*?)[\W_]?([xyz])", channel.label, re.IGNORECASE)
        name = channel.marker or (by_label and by_label[1]) or self.name
        if by_type:
            return name, by_type[1].lower()
        if by_label and channel.type.lower() in ("", "position", "mocap", "misc", *BRAIN_TYPES):
            return name, by_label[2].lower()
        return None

    def _marker(self, name: str, columns: list[int]) -> Output:
        units = [self.channels[i].unit for i in columns]
        factors = [millimetres_per(unit or max(units)) for unit in units]
        if None in factors:
            return Output(Target(name, True, max(units)), columns, np.ones(3))
        return Output(Target(name, True, "mm"), columns, np.array(factors))


def ecog_channels(names: tuple[str, ...], named: bool = True) -> tuple[Channel, ...]:
    return tuple(Channel(name if named else "", "ECoG", "microvolts") for name in names)


def motion_channels(targets: tuple[Target, ...]) -> tuple[Channel, ...]:
    """The targets' channels, labelled by XDF's convention for motion capture."""
    channels: list[Channel] = []
    for target in targets:
        unit = "millimeters" if target.unit == "mm" and target.is_marker else target.unit
        for label in target.coordinates:
            if target.is_marker:
                channels.append(Channel(label, f"Position{label[-1].upper()}", unit, target.name))
            else:
                channels.append(Channel(label, "Value", unit))
    return tuple(channels)


def _add(parent: ElementTree.Element, **texts: str) -> None:
    for tag, text in texts.items():
        if text:
            ElementTree.SubElement(parent, tag).text = text
