import numpy as np
import pytest

from support import changed


@pytest.fixture(scope="session")
def drifted(model, calibration):
    """A model and a recording whose levels differ, so that alignment has work to do."""
    centre = model.alignment.centre + np.random.default_rng(1).normal(
        0, 0.2, model.alignment.centre.shape
    )
    return changed(
        model, "alignment", centre=centre.astype(model.alignment.centre.dtype)
    ), calibration.crop(stop=45)
