from dataclasses import replace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def drifted(calibration):
    """With more of the high frequencies than in training, so that alignment has work to do."""
    steps = np.diff(calibration.samples, axis=0, prepend=calibration.samples[:1])
    return replace(calibration, samples=calibration.samples + 0.5 * steps)
