"""A stream's header, which LSL and XDF write in the same XML, and what its channels are."""

import re
from dataclasses import dataclass
from typing import Self
from xml.etree import ElementTree

from rtdecode._core.targets import Target
from rtdecode._core.words import printable
from rtdecode.recordings.channel_kinds import BRAIN_TYPES as BRAIN_TYPES
from rtdecode.recordings.channel_kinds import Channel as Channel
from rtdecode.recordings.channel_kinds import Inputs, inputs_among, why_not_brain
from rtdecode.recordings.outputs import VALUE, outputs_among
from rtdecode.recordings.outputs import Output as Output

FORMATS = {
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "double64": "<f8",
}

_UP_BY_VENDOR = {"y": "optitrack|naturalpoint|motive|phasespace|kinect", "z": "vicon|qualisys"}


@dataclass(frozen=True)
class Description:
    """A stream's header. `simulated` and `decoded` flag our streams that are not measurements.

    `up` is the axis that points upwards, if the stream's maker fixes it. `subject` is the code of
    a recording that is played as a stream.
    """

    name: str
    type: str
    rate: float
    channels: tuple[Channel, ...]
    format: str = "float32"
    simulated: bool = False
    decoded: bool = False
    up: str = ""
    subject: str = ""

    @classmethod
    def from_xml(cls, xml: str) -> Self:
        info = ElementTree.fromstring(xml)

        def text(element: ElementTree.Element, path: str) -> str:
            return element.findtext(path, "").strip()

        count = int(text(info, "channel_count"))
        if not 0 <= count <= 2**20:
            raise ValueError(f"a stream declares {count} channels")
        channels = tuple(
            Channel(
                text(element, "label"),
                text(element, "type"),
                text(element, "unit"),
                text(element, "marker") or text(element, "object"),
                _factor(text(element, "scaling_factor")),
            )
            for element in info.iterfind("desc/channels/channel")
        )
        if len(channels) != count:  # then we cannot tell which column each one describes
            channels = (Channel(),) * count
        maker = f"{text(info, 'desc/acquisition/manufacturer')} {text(info, 'name')}".lower()
        up = [axis for axis, vendors in _UP_BY_VENDOR.items() if re.search(vendors, maker)]
        own_up = text(info, "desc/rtdecode/up").lower().removeprefix("+")
        return cls(
            text(info, "name"),
            text(info, "type"),
            float(text(info, "nominal_srate")),
            channels,
            text(info, "channel_format"),
            simulated=text(info, "desc/rtdecode/simulated") == "true",
            decoded=text(info, "desc/rtdecode/decoded").lower() == "true",
            up=own_up if re.fullmatch("-?[xyz]", own_up) else up[0] if up else "",
            subject=printable(text(info, "desc/rtdecode/subject")),
        )

    def to_element(self) -> ElementTree.Element:
        info = ElementTree.Element("info")
        _add(info, name=self.name, type=self.type, channel_count=str(len(self.channels)))
        _add(info, channel_format=self.format, nominal_srate=repr(float(self.rate)))
        desc = ElementTree.SubElement(info, "desc")
        channels = ElementTree.SubElement(desc, "channels")
        for channel in self.channels:
            factor = "" if channel.scaling_factor == 1 else repr(channel.scaling_factor)
            fields = vars(channel) | {"scaling_factor": factor}
            _add(ElementTree.SubElement(channels, "channel"), **fields)
        marks = {mark: "true" for mark in ("simulated", "decoded") if getattr(self, mark)}
        _add(ElementTree.SubElement(desc, "rtdecode"), **marks, up=self.up, subject=self.subject)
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

    @property
    def holds_events(self) -> bool:
        return not self.is_numeric or self.type.lower() in ("markers", "marker", "events", "event")

    def inputs(self) -> Inputs:
        return inputs_among(self.channels)

    def outputs(self, beside_inputs: bool = False) -> list[Output]:
        """The targets among all the channels, or among those that are not brain."""
        reasons = why_not_brain(self.channels)
        columns = [i for i, why in enumerate(reasons) if why or not beside_inputs]
        return outputs_among(self.channels, columns, self.name)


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
                channels.append(Channel(label, VALUE, unit))
    return tuple(channels)


def _add(parent: ElementTree.Element, **texts: str) -> None:
    for tag, text in texts.items():
        if text:
            ElementTree.SubElement(parent, tag).text = text


def _factor(text: str) -> float:
    """A stream's program may leave it out, or write it with its user's decimal comma."""
    is_number = re.fullmatch(r"-?\d*[.,]?\d+([eE][-+]?\d+)?", text)
    return float(text.replace(",", ".")) or 1.0 if is_number else 1.0
