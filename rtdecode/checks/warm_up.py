"""Compiling the checks on the rig before they are needed."""

from functools import cache

import numpy as np

from rtdecode.checks.arbiter import RigModel, RigMonitor
from rtdecode.checks.drift import DriftModel, believable_shift
from rtdecode.checks.factor_model import FactorModel
from rtdecode.checks.levels import SPANS, LevelModel
from rtdecode.checks.settings import Hysteresis, RigChecks
from rtdecode.checks.spectra import SpectraModel
from rtdecode.checks.windows import WindowMeter
from rtdecode.checks.wiring import WiringModel


@cache
def compile_rig_checks() -> None:
    """Run the code that is first reached in the middle of a run, where loading it would be late.

    A tiny rig is sound for a window. Then its wiring and its gains go wrong.
    """
    n, checks = 4, RigChecks()
    zeros, ones, sound = np.zeros(n), np.ones(n), np.ones(n, bool)
    factors = FactorModel(zeros, ones[None], ones)
    texture = FactorModel(np.zeros(2 * n), np.ones((1, 2 * n)), np.ones(2 * n))
    limits = np.ones((len(SPANS), n)), np.ones(len(SPANS))
    spectra = SpectraModel(factors, ones, 1.0, 0)
    model = RigModel(
        WiringModel(np.zeros((n, n)), zeros, 1.0, zeros, 2 * ones, 0.5),
        LevelModel(texture, 1.0, zeros[None], factors, *limits, zeros),
        spectra,
    )
    believable_shift(DriftModel(zeros[None], 1.0), spectra, ones[None], 60 * ones)
    window = WindowMeter.of(n, 1, 1, 1, 1).window
    rig = RigMonitor(["ch"] * n, checks, Hysteresis(), checks.block_seconds)
    rig.set_model(model, checks, Hysteresis(), zeros[None], window)
    window.sound[:] = True
    for _ in range(checks.window_blocks):
        rig.step(~sound, sound)
    window.correlations.local[:], window.levels[:] = 0.5, [9, 0, 0, 0]
    for _ in range(checks.window_blocks + 1):
        rig.step(~sound, sound)
    window.levels[:] = [9, -9, 9, -9]
    for _ in range(2):
        rig.step(~sound, sound)
