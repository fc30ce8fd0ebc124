"""Which of a model's markers are joints of an arm, going by their names."""

import re
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.targets import Target, columns_of
from rtdecode.decoding.display import Scene
from rtdecode.tasks.arm import JOINTS, reaching_arm
from rtdecode_viewer import theme

_JOINTS = ("shoulder|sho", "elbow|elb", "wrist|wri", "hand|hnd", "finger|fin")


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`bones` are pairs of markers. `tip` is the marker that leaves a trail.

    `columns` is (markers, 3), into a position. `bounds` are two corners of the workspace.
    `reach` are the points that the camera must take in: the corners of each marker's own range.
    All are as drawn, with the last axis up; `axis_names` and `signs` say which those are.
    """

    names: list[str]
    columns: Array
    bones: list[tuple[int, int]]
    tip: int
    bounds: Array
    unit: str
    reach: Array
    axis_names: str
    signs: Array

    @classmethod
    def of(cls, scene: Scene, up: str = "") -> "Skeleton | None":
        """`up` takes the place of the scene's own."""
        if scene.is_steered and scene.targets[0].is_marker:
            return ReachingSkeleton.in_cube()
        return cls.around(scene.targets, scene.pose_range, up or scene.up)

    @classmethod
    def around(cls, targets: tuple[Target, ...], pose_range: Array, up: str) -> Self | None:
        """`pose_range` is NaN for a marker that has not been seen. `None` if none has been."""
        markers = {t: c for t, c in columns_of(targets).items() if t.is_marker}
        if not any(np.isfinite(pose_range[:, columns]).all() for columns in markers.values()):
            return None
        names = [target.name for target in markers]
        # A rotation and not a mirroring, so that a right arm stays a right arm.
        axes = np.roll([0, 1, 2], 2 - "xyz".index(up[-1:] or "z"))
        signs = np.array([1, -1, -1] if up.startswith("-") else [1, 1, 1])
        columns = np.array([c.start + axes for c in markers.values()])
        arms: dict[str, list[int]] = {}
        for joint in _JOINTS:
            for i, name in enumerate(names):
                side, found = re.subn(joint, "", name.casefold(), count=1)
                if found:
                    arms.setdefault(side, []).append(i)
        ranges = np.sort(pose_range[:, columns] * signs, axis=0)
        seen = ranges[:, np.isfinite(ranges).all(axis=(0, 2))]
        corners = np.array(list(product((False, True), repeat=3)))[:, None]
        return cls(
            names,
            columns,
            [bone for arm in arms.values() for bone in pairwise(arm)],
            int(np.nanargmax(np.linalg.norm(ranges[1] - ranges[0], axis=1))),
            np.array([seen[0].min(axis=0), seen[1].max(axis=0)]),
            next(iter(markers)).unit,
            np.where(corners, seen[1], seen[0]).reshape(-1, 3),
            "".join("xyz"[axis] for axis in axes),
            signs,
        )

    def joints(self, positions: Array) -> Array:
        """From (..., coordinates) to (..., markers, 3), as drawn."""
        return np.asarray(positions[..., self.columns] * self.signs)

    @property
    def size(self) -> float:
        """The workspace's diagonal."""
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0])) or 1.0


class ReachingSkeleton(Skeleton):
    """A whole arm whose hand is a task's cursor."""

    @classmethod
    def in_cube(cls) -> Self:
        corners = np.array(list(product((-1.0, 1.0), repeat=3)))
        reach = reaching_arm(corners).reshape(-1, 3)
        bounds = np.array([reach.min(axis=0), reach.max(axis=0)])
        bones, hand = list(pairwise(range(len(JOINTS)))), len(JOINTS) - 1
        return cls(list(JOINTS), np.arange(3), bones, hand, bounds, "", reach, "xyz", np.ones(3))

    def joints(self, positions: Array) -> Array:
        return reaching_arm(positions.reshape(-1, 3)).reshape(*positions.shape[:-1], -1, 3)


@dataclass(frozen=True, eq=False)
class Pose:
    """One moment to draw. Joints are (markers, 3), with NaN for one that is not seen.

    `is_grasping` closes a hand at the tip. A model with no states has `None`, and no hand.
    """

    decoded: Array
    recorded: Array
    trail: Array
    opacity: float
    colour: str = theme.DECODED
    is_grasping: bool | None = None
