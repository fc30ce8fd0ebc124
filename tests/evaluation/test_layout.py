import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from rtdecode.evaluation.report.layout import electrode_layout, placed_channels

NAMES = [f"G{i}" for i in range(12)]
GRID = np.array([(i % 4, i // 4, 0) for i in range(12)], float)


@pytest.mark.parametrize("seed", range(5))
def test_a_flat_array_keeps_its_shape_at_any_tilt_and_in_any_unit(seed):
    xyz = 0.004 * Rotation.random(random_state=seed).apply(GRID) + 0.03
    layout = electrode_layout(NAMES, dict(zip(NAMES, xyz, strict=True)))
    assert pdist(layout) == pytest.approx(pdist(GRID))


def test_a_level_array_is_seen_from_above():
    layout = electrode_layout(NAMES, dict(zip(NAMES, GRID, strict=True)))
    assert layout - layout[0] == pytest.approx(GRID[:, :2])


@pytest.mark.parametrize("axis", range(3))
def test_a_strip_keeps_its_length(axis):
    electrodes = {name: 10.0 * i * np.eye(3)[axis] for i, name in enumerate(NAMES)}
    assert pdist(electrode_layout(NAMES, electrodes)).max() == pytest.approx(11)


def test_channels_without_a_place_of_their_own_stand_beneath():
    electrodes = dict(zip(NAMES, GRID, strict=True))
    electrodes |= {"G10": (np.nan, 0, 0), "G11": GRID[0], "other": (9, 9, 9)}
    del electrodes["G9"]
    layout = electrode_layout(NAMES, electrodes)
    assert placed_channels(NAMES, electrodes).tolist() == [True] * 9 + [False] * 3
    assert layout[9:, 1].max() < layout[:9, 1].min() - 1
    assert pdist(layout).min() == pytest.approx(1)


@pytest.mark.parametrize(("n", "shape"), [(1, (1, 1)), (7, (3, 3)), (32, (8, 4)), (64, (8, 8))])
def test_without_positions_channels_fill_a_grid(n, shape):
    names = [str(i) for i in range(n)]
    for electrodes in ({}, dict.fromkeys(names, (0, 0, 0))):
        layout = electrode_layout(names, electrodes)
        assert tuple(np.ptp(layout, axis=0) + 1) == shape
        assert len(np.unique(layout, axis=0)) == n
