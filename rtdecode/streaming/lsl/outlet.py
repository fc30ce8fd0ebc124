"""Publishing LSL streams."""

import json
import time
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from rtdecode._core.arrays import Array
from rtdecode._core.errors import StreamError
from rtdecode._core.frame import STATUS_CODES, Frame
from rtdecode.decoding.frame_csv import velocity_label
from rtdecode.model.model import Model
from rtdecode.recordings.description import Channel, Description, motion_channels
from rtdecode.streaming import lsl
from rtdecode.streaming.lsl.names import claim_name

_DRAIN_SECONDS = 0.3


class Outlet:
    """A `replayed` stream says in its header that its timestamps are those of a recording."""

    def __init__(self, description: Description, replayed: bool = False) -> None:
        if not description.name.strip():
            raise StreamError("A published stream needs a name. Give one with `publish`.")
        pylsl = lsl.library()
        info = pylsl.StreamInfo(
            description.name,
            description.type,
            len(description.channels),
            description.rate,
            description.format,
            source_id=f"rtdecode:{description.name}",  # lets subscribers outlive a restart
        )
        for element in description.to_element().iterfind("desc/*"):
            _copy(element, info.desc())
        if replayed:
            info.desc().child("rtdecode").append_child_value("replayed", "true")
        self._claim = claim_name(description.name)
        self._outlet = pylsl.StreamOutlet(info)

    @property
    def has_subscribers(self) -> bool:
        return bool(self._outlet.have_consumers())

    def push(self, samples: Array, timestamps: Array) -> None:
        self._outlet.push_chunk(samples, timestamps.tolist())

    def push_one(self, sample: Sequence[float] | Sequence[str], timestamp: float) -> None:
        self._outlet.push_sample(sample, timestamp)

    def close(self) -> None:
        """liblsl drops what it has not sent yet, so subscribers get a moment to receive it."""
        if self.has_subscribers:
            time.sleep(_DRAIN_SECONDS)
        del self._outlet
        self._claim.release()


def frames_description(model: Model, name: str, velocity: bool = False) -> Description:
    """The coordinates as MoCap channels, the status code, the confidence, and any velocities.

    For a model with states, the state's number and the count of presses come last. The unit of
    that number is the list of the states' names, in JSON.
    """
    codes = ", ".join(f"{code} {status}" for status, code in STATUS_CODES.items())
    positions = motion_channels(model.target_spec.targets)
    channels = (
        *positions,
        Channel("status", "Status", codes),
        Channel("confidence", "Confidence", "normalized"),
    )
    if velocity:
        channels += tuple(
            Channel(velocity_label(c.label), "Velocity", f"{c.unit or 1}/s") for c in positions
        )
    if model.states:
        names = json.dumps(model.states)
        channels += (Channel("state", "State", names), Channel("presses", "Presses", "count"))
    rate = 1 / model.features.hop_seconds
    return Description(name, "MoCap", rate, channels, "double64", decoded=True, up=model.up)


def frame_sample(frame: Frame, velocity: bool, states: Sequence[str]) -> list[float]:
    """A frame as a sample of that stream, for a model with these `states`."""
    sample = [*frame.position.tolist(), STATUS_CODES[frame.status], frame.confidence]
    if velocity:
        sample += frame.velocity.tolist()
    return [*sample, states.index(frame.state), frame.presses] if states else sample


class FramePublisher(Outlet):
    """Each frame is stamped with the time of the newest ECoG sample that it came from.

    A cursor always has its velocity, which against a wall cannot be told from its position.
    """

    def __init__(
        self, model: Model, name: str, replayed: bool = False, velocity: bool = False
    ) -> None:
        velocity = velocity or model.steers_cursor
        super().__init__(frames_description(model, name, velocity), replayed)
        self._columns = velocity, model.states

    def send(self, frames: Sequence[Frame]) -> None:
        for frame in frames:
            self._outlet.push_sample(frame_sample(frame, *self._columns), frame.time)


def _copy(element: Element, parent: Any) -> None:
    if len(element):
        child = parent.append_child(element.tag)
        for inner in element:
            _copy(inner, child)
    elif element.text:
        parent.append_child_value(element.tag, element.text)
