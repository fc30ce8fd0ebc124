"""Where to draw each channel on a flat map of the electrodes."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array, row_blocks

_GAP_ABOVE_UNPLACED = 2.0  # in electrode spacings, so that those rows are not taken for the array
_SAME_SPOT = 1e-4  # of the array's size


def electrode_layout(channels: Sequence[str], electrodes: Mapping[str, ArrayLike]) -> Array:
    """Give each channel a place on a flat map.

    Positions are projected on the plane that fits them best. A plane that lies level is seen from
    above, with y up. Any other is seen from the side away from the origin, with z up. Channels
    that have no position, or that another would hide, stand in rows beneath. Without positions,
    the channels fill a grid in reading order.

    Parameters
    ----------
    channels : sequence of str
    electrodes : mapping of str to (x, y, z)
        By channel name, in any one unit. It may be empty, lack channels, or hold NaN.

    Returns
    -------
    array of shape (n_channels, 2)
        x to the right and y up, scaled so that neighbours typically lie 1 apart.
    """
    layout, placed = _flattened(channels, electrodes)
    n_unplaced = len(channels) - int(placed.sum())
    if not placed.any():
        return _grid(n_unplaced, _grid_width(n_unplaced))
    (left, bottom), right = layout[placed].min(axis=0), layout[placed, 0].max()
    width = max(round(right - left) + 1, _grid_width(n_unplaced))
    layout[~placed] = _grid(n_unplaced, width) + np.array([left, bottom - _GAP_ABOVE_UNPLACED])
    return layout


def placed_channels(channels: Sequence[str], electrodes: Mapping[str, ArrayLike]) -> Array:
    """Which channels `electrode_layout` draws at their own position, and not in rows."""
    return _flattened(channels, electrodes)[1]


def _flattened(channels: Sequence[str], electrodes: Mapping[str, ArrayLike]) -> tuple[Array, Array]:
    """The places of the channels that have one, and which those are."""
    layout, placed = np.zeros((len(channels), 2)), np.zeros(len(channels), bool)
    unknown = (math.nan,) * 3
    xyz = np.array([electrodes.get(name, unknown) for name in channels], float).reshape(-1, 3)
    known = np.flatnonzero(np.isfinite(xyz).all(axis=1))
    if len(np.unique(xyz[known], axis=0)) < 2:  # files often hold zeros where nothing was measured
        return layout, placed
    flat = (xyz[known] - xyz[known].mean(axis=0)) @ _viewing_axes(xyz[known]).T
    spots = np.round((flat - flat[0]) / (_SAME_SPOT * np.ptp(flat, axis=0).max())).astype(int)
    visible = np.unique(spots, axis=0, return_index=True)[1]
    placed[known[visible]] = True
    layout[known[visible]] = flat[visible] / _spacing(flat[visible])
    return layout, placed


def _viewing_axes(xyz: Array) -> Array:
    """The directions in space that become right and up on the map."""
    centre = xyz.mean(axis=0)
    # A single strip lies in many planes. The small extra spread picks a level one if it can.
    spread = np.cov(xyz.T)
    normal = np.linalg.eigh(spread + 1e-9 * spread.trace() * np.diag([2.0, 1.0, 0.0]))[1][:, 0]
    is_level = np.abs(normal).argmax() == 2
    if (normal[2] if is_level else normal @ centre) < 0:
        normal = -normal
    up = np.array([0.0, 1.0, 0.0] if is_level else [0.0, 0.0, 1.0])
    up -= (up @ normal) * normal
    up /= np.linalg.norm(up)
    return np.array([np.cross(up, normal), up])


def _spacing(points: Array) -> float:
    """The median distance from a point to its nearest neighbour."""
    plane = points[:, 0] + 1j * points[:, 1]
    nearest = [
        np.partition(np.abs(plane[rows, None] - plane), 1, axis=1)[:, 1].copy()
        for rows in row_blocks(len(plane), len(plane))
    ]
    return float(np.median(np.concatenate(nearest)))


def _grid_width(n_channels: int) -> int:
    """Nearly square, with whole rows if that is possible: 32 channels stand in 4 rows of 8."""
    least = max(1, math.ceil(math.sqrt(n_channels)))
    return next((width for width in range(least, 2 * least) if n_channels % width == 0), least)


def _grid(n_channels: int, width: int) -> Array:
    rows, columns = np.divmod(np.arange(n_channels), width)
    return np.column_stack([columns, -rows]).astype(float)
