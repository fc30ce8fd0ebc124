"""What the bridges share: the points that a stream of frames moves, and the loop that reads it.

A bridge runs in a process of its own, and knows the decoder only through `FrameClient`.
"""

import math
import re
import threading
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.frame import Frame
from rtdecode._core.words import listed
from rtdecode.recordings.outputs import outputs_among
from rtdecode.recordings.units import millimetres_per
from rtdecode.streaming.lsl.client import FrameClient

SEARCH_SECONDS = 15.0  # a decoder that is started together with its bridge takes a while

_LONGEST_AGE_SECONDS = 2.0
_WAIT_SECONDS = 0.02  # for a frame, before looking whether the last has gone stale
_ENDS_OF_AN_ARM = ("^cursor$", "hand|hnd", "wrist|wri", "")  # the first that any name has wins


class Point(NamedTuple):
    """A marker, or two single channels such as a cursor's x and y.

    `metres` is the length of its unit, if that is known.
    """

    name: str
    columns: list[int]
    metres: float | None

    @property
    def is_cursor(self) -> bool:
        return self.name == "cursor" and self.metres is None


def points_of(client: FrameClient) -> list[Point]:
    channels = client.description.channels
    outputs = outputs_among(channels, range(len(client.coordinates)), "point")
    found = {each.target.name: each.columns for each in outputs if each.target.is_marker}
    singles = {each.target.name: each.columns for each in outputs if not each.target.is_marker}
    for name, columns in singles.items():
        partner = name[:-1] + {"x": "y", "X": "Y"}.get(name[-1], "")
        if name[-1] in "xX" and partner in singles:
            found[name[:-1].rstrip("_") or "point"] = columns + singles[partner]
    points = []
    for name, columns in found.items():
        millimetres = millimetres_per(channels[columns[0]].unit)
        points.append(Point(name, columns, millimetres and millimetres / 1000))
    return points


def leading_point(points: list[Point], marker: str | None) -> Point:
    """The one that is named, or else the cursor, the hand or the wrist."""
    for pattern in [f"^{re.escape(marker)}$"] if marker else _ENDS_OF_AN_ARM:
        if found := [point for point in points if re.search(pattern, point.name, re.IGNORECASE)]:
            break
    if len(found) == 1:
        return found[0]
    if not points:
        raise InputError("The stream has no cursor or marker. Publish a model that decodes one.")
    names = listed([point.name for point in points], 12)
    raise InputError(f"The stream moves {names}. Name one of those with `marker`.")


def usual_axes(point: Point, up: str) -> tuple[str, str, str]:
    """The point's axes that go to the right, away and up. They turn, and never mirror."""
    if len(point.columns) == 2:
        return "x", "0", "y"
    right, away, upwards = np.roll(list("xyz"), 2 - "xyz".index(up[-1:] or "z")).tolist()
    sign = "-" * up.startswith("-")
    return right, sign + away, sign + upwards


def axes_matrix(axes: str, point: Point, meanings: tuple[str, ...]) -> Array:
    """From the point's coordinates to one for each of the `meanings`, for axes such as "y,-x,z"."""
    own, words = "xyz"[: len(point.columns)], axes.lower().replace(" ", "").split(",")
    used = [word[-1:] for word in words if word != "0"]
    is_spelled = all(re.fullmatch(f"0|[-+]?[{own}]", word) for word in words)
    if not (is_spelled and len(words) == len(meanings) and 0 < len(used) == len(set(used))):
        raise InputError(
            f"`axes` is {axes!r}. Say which of the axes {listed(list(own))} of {point.name} go "
            f"{listed(meanings)}, with commas between. Each may be used once, or negated, and 0 "
            "stands for none."
        )
    signs = np.array([[-1.0 if word[0] == "-" else 1.0] for word in words])
    return np.asarray(signs * [[word[-1] == axis for axis in own] for word in words])


def require_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"`{name}` is {value:g}. Give a number above 0.")


class Bridge(ABC):
    """Acts on a client's frames.

    Attributes
    ----------
    described : str
        What it does, with its settings.
    """

    described: str

    def __init__(self, client: FrameClient) -> None:
        if client.max_age_seconds > _LONGEST_AGE_SECONDS:
            raise InputError(
                f"`max_age_seconds` is {client.max_age_seconds:g}, and a bridge would go on for "
                f"that long after a failure. Give it in seconds, up to {_LONGEST_AGE_SECONDS:g}."
            )
        self._client, self._is_driving = client, False

    @property
    def status(self) -> tuple[str, str]:
        """A word for what it is doing now, and a sentence with any details."""
        return ("driving", "") if self._is_driving else ("stopped", self._client.reason)

    @abstractmethod
    def step(self, frame: Frame | None) -> None:
        """Act on a new frame. While there is no fresh one that is ok, it keeps getting `None`."""

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. However it ends, what it drives is stopped."""
        try:
            while not stop.is_set():
                is_new = self._client.wait(_WAIT_SECONDS)
                frame = self._client.newest()
                self._is_driving = frame is not None
                if is_new or frame is None:
                    self.step(frame)
        finally:
            self.step(None)
            self.close()

    @abstractmethod
    def close(self) -> None:
        """It has just been stopped."""
