"""Which of a model's markers are joints of an arm, going by their names."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.targets import columns_of
from rtdecode.decoding.display import Scene

_JOINTS = ("shoulder|sho", "elbow|elb", "wrist|wri", "hand|hnd", "finger|fin")
# The axes in the order in which they are drawn, with the upward one last. Each is a rotation.
_DRAWN_AXES = {
    "x": ("y", "z", "x"),
    "y": ("z", "x", "y"),
    "z": ("x", "y", "z"),
    "-x": ("z", "y", "-x"),
    "-y": ("x", "z", "-y"),
    "-z": ("y", "x", "-z"),
}


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`bones` are pairs of markers. `tip` is the marker that leaves a trail.

    `columns` is (markers, 3), into a position, in the order of `axes`, whose last points upwards.
    `bounds` are two corners of the workspace, as it is drawn.
    """

    names: list[str]
    columns: Array
    bones: list[tuple[int, int]]
    tip: int
    bounds: Array
    unit: str
    axes: tuple[str, str, str]

    @classmethod
    def of(cls, scene: Scene) -> Self | None:
        markers = {t: c for t, c in columns_of(scene.targets).items() if t.is_marker}
        if not markers:
            return None
        names = [target.name for target in markers]
        axes = _DRAWN_AXES[scene.up or "z"]
        columns = np.array([[c.start + "xyz".index(a[-1]) for a in axes] for c in markers.values()])
        arms: dict[str, list[int]] = {}
        for joint in _JOINTS:
            for i, name in enumerate(names):
                side, found = re.subn(joint, "", name.casefold(), count=1)
                if found:
                    arms.setdefault(side, []).append(i)
        ranges = np.sort(scene.pose_range[:, columns] * _signs(axes), axis=0)
        return cls(
            names,
            columns,
            [bone for arm in arms.values() for bone in pairwise(arm)],
            int(np.linalg.norm(ranges[1] - ranges[0], axis=1).argmax()),
            np.array([ranges[0].min(axis=0), ranges[1].max(axis=0)]),
            next(iter(markers)).unit,
            axes,
        )

    def joints(self, positions: Array) -> Array:
        """From (..., coordinates) to (..., markers, 3), as they are drawn."""
        return np.asarray(positions[..., self.columns] * _signs(self.axes))

    @property
    def size(self) -> float:
        """The workspace's diagonal."""
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0])) or 1.0


def _signs(axes: tuple[str, str, str]) -> Array:
    return np.array([-1 if axis.startswith("-") else 1 for axis in axes])


@dataclass(frozen=True, eq=False)
class Pose:
    """One moment to draw. Joints are (markers, 3), with NaN for one that is not seen."""

    decoded: Array
    recorded: Array
    trail: Array
    opacity: float
