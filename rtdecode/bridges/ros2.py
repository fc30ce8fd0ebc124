"""Frames as ROS 2 topics: a twist for MoveIt Servo, points for RViz, and the state."""

import re
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError, OutputError
from rtdecode._core.extras import import_optional
from rtdecode._core.frame import Frame
from rtdecode._core.words import listed
from rtdecode.bridges.bridge import (
    Bridge,
    Point,
    axes_matrix,
    leading_point,
    points_of,
    require_positive,
    usual_axes,
)
from rtdecode.streaming.lsl.client import FrameClient

_CURSOR_METRES = 0.2  # a unit, so that the task's cube is 40 cm wide
_RELEASE_SECONDS = 1.0  # a decoder that restarts begins at rest, and needs time to find a grasp
_ROS_NAME = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
_HIGHEST_SPEED = 10.0  # m/s. More is surely meant in mm/s.
_LAST_DOMAIN = 232
_LAST_ZEROS = 10


@dataclass(frozen=True)
class RosSettings:
    """`max_speed` is in m/s, and `scale` in metres for each unit of the stream.

    `axes` are those of the stream that become ROS's x, y and z. `twist_topic` is by default in the
    `namespace`, like the others.
    """

    max_speed: float = 0.05
    scale: float | None = None
    frame_id: str = "base_link"
    axes: str | None = None
    marker: str | None = None
    namespace: str = "/rtdecode"
    twist_topic: str | None = None
    domain: int = 0
    lan: bool = False

    def __post_init__(self) -> None:
        require_positive(max_speed=self.max_speed, scale=self.scale)
        for name in ("namespace", "twist_topic"):
            if (value := getattr(self, name)) is not None and not _ROS_NAME.fullmatch(value):
                raise InputError(
                    f"`{name}` is {value!r}. Give a ROS name such as /arm/left: a slash first, and "
                    "then letters, digits and underscores."
                )
        if self.max_speed > _HIGHEST_SPEED:
            raise InputError(
                f"`max_speed` is {self.max_speed:g}. Give it in m/s, up to {_HIGHEST_SPEED:g}."
            )
        if not self.frame_id.strip():
            raise InputError("`frame_id` is empty. Give the name of one of the robot's frames.")
        if not 0 <= self.domain <= _LAST_DOMAIN:
            raise InputError(f"`domain` is {self.domain}. Give 0 to {_LAST_DOMAIN}.")


def dds_library() -> Any:
    import_optional("cyclonedds", "The bridge to ROS 2", "ros2", OutputError)
    from rtdecode.bridges import dds

    return dds


class RosBridge(Bridge):
    """Without a fresh, ok frame the twist is zero, no point goes out, and the state stays."""

    def __init__(self, client: FrameClient, settings: RosSettings, library: Any) -> None:
        super().__init__(client)
        self._settings, self._dds, points = settings, library, points_of(client)
        has_only_states = client.states and not (points or settings.marker)
        self._hand = hand = None if has_only_states else leading_point(points, settings.marker)
        points = [p for p in points if hand and len(p.columns) == len(hand.columns)]
        self._to_metres = {point.name: self._matrix_for(point) for point in points}

        self._node = node = library.Node(settings.domain, settings.lan)
        namespace, twist_topic = settings.namespace, settings.twist_topic
        twist_topic = twist_topic or f"{namespace}/twist"
        self._twists = node.writer(twist_topic, library.TwistStamped)
        topics = [f"{namespace}/position/{name}" for name in _ros_names(points)]
        self._positions = [
            (point, node.writer(topic, library.PointStamped))
            for point, topic in zip(points, topics, strict=True)
        ]
        if client.states:
            self._states = node.writer(f"{namespace}/state", library.String)
            self._presses = node.writer(f"{namespace}/presses", library.UInt32)
            topics += [f"{namespace}/state", f"{namespace}/presses"]
        all_topics = listed([twist_topic, *topics], 8)
        self.described = f"Publishing {all_topics}, in domain {settings.domain}."
        if hand:
            metres = abs(self._to_metres[hand.name]).max()
            self.described += (
                f" The twist is that of {hand.name}, in {settings.frame_id}, at up to "
                f"{settings.max_speed:g} m/s. A unit is {metres:g} m, and x, y and z are "
                f"the stream's {self._axes_for(hand)}."
            )
        self._state: str | None = None
        self._before: Frame | None = None
        self._n_presses, self._keeps_state_until = 0, 0.0

    @property
    def status(self) -> tuple[str, str]:
        word, why = super().status
        n_subscribers = self._twists.get_publication_matched_status().current_count
        return word, f"{why} Subscribers: {n_subscribers}.".strip()

    def step(self, frame: Frame | None) -> None:
        dds, header = self._dds, self._dds.header_now(self._settings.frame_id)
        twist = dds.Twist(dds.Vector3(*self._velocity(frame).tolist()), dds.Vector3(0.0, 0.0, 0.0))
        self._twists.write(dds.TwistStamped(header, twist))
        if frame:
            for point, writer in self._positions:
                place = self._to_metres[point.name] @ frame.position.take(point.columns)
                writer.write(dds.PointStamped(header, dds.Point(*place.tolist())))
        if self._client.states:
            self._follow_state(frame)
        if self._state is not None:
            self._states.write(dds.String(self._state))
            self._presses.write(dds.UInt32(self._n_presses % 2**32))

    def close(self) -> None:
        """DDS drops what it has not delivered when the process ends, and may need a second try."""
        for _ in range(_LAST_ZEROS):
            time.sleep(0.02)
            self.step(None)

    def _velocity(self, frame: Frame | None) -> Array:
        if not (frame and (hand := self._hand)):
            return np.zeros(3)
        velocity = self._to_metres[hand.name] @ frame.velocity.take(hand.columns)
        top = self._settings.max_speed
        return np.asarray(velocity * top / max(float(np.hypot.reduce(velocity)), top))

    def _follow_state(self, frame: Frame | None) -> None:
        """The count is the bridge's own, so that a decoder which restarts does not change it."""
        before, self._before, now = self._before, frame, time.monotonic()
        if not frame:
            self._keeps_state_until = now + _RELEASE_SECONDS
            return
        self._n_presses += max(frame.presses - before.presses, 0) if before else 0
        is_at_rest = frame.state == self._client.states[0]
        if self._state is None or not is_at_rest or now >= self._keeps_state_until:
            self._state = frame.state

    def _axes_for(self, point: Point) -> str:
        """A cursor is turned to face forwards. A marker only has its up axis made z."""
        right, away, up = usual_axes(point, self._client.description.up)
        is_on_a_screen = point.is_cursor or len(point.columns) == 2
        usual = (away, f"-{right}", up) if is_on_a_screen else (right, away, up)
        return self._settings.axes or ",".join(usual)

    def _matrix_for(self, point: Point) -> Array:
        scale = self._settings.scale or point.metres or _CURSOR_METRES * point.is_cursor
        if not scale:
            raise InputError(f"The unit of {point.name} is no length. Give its metres as `scale`.")
        return np.asarray(
            scale * axes_matrix(self._axes_for(point), point, ("forward", "left", "up"))
        )


def _ros_names(points: list[Point]) -> list[str]:
    """ROS takes only letters, digits and underscores. Names that would then clash are numbered."""
    names = [re.sub(r"\W+", "_", point.name, flags=re.ASCII).strip("_") for point in points]
    return [
        name
        if name[:1].isalpha() and names.count(name) == 1
        else f"marker{number}_{name}".strip("_")
        for number, name in enumerate(names, start=1)
    ]
