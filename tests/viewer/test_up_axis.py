"""Drawing with the tracker's own upward axis."""

import numpy as np
import pytest

from rtdecode._core.targets import Target
from rtdecode.decoding.display import Scene
from rtdecode.recordings.recording import UP_AXES
from rtdecode_viewer.panels.skeleton import Skeleton
from rtdecode_viewer.processes.launcher import why_not


@pytest.mark.parametrize("up", UP_AXES)
def test_the_upward_axis_is_drawn_upwards_and_nothing_is_mirrored(up):
    corners = np.array([[1.0, 2, 3], [4, 6, 8]])
    scene = Scene("", False, (Target("wrist", True),), corners, (), frozenset(), 1, [], 1, 1, up=up)
    skeleton = Skeleton.of(scene)
    rotation = skeleton.joints(np.eye(3))[:, 0]
    upwards = (-1 if "-" in up else 1) * np.eye(3)["xyz".index(up[-1])]
    assert (upwards @ rotation).tolist() == [0, 0, 1]
    assert np.linalg.det(rotation) == pytest.approx(1)
    np.testing.assert_array_equal(skeleton.bounds, np.sort(corners @ rotation, axis=0))


def test_a_missing_pyqt_is_named():
    assert "ARM Linux" in str(why_not("ModuleNotFoundError: No module named 'PyQt5'"))
