"""Compiling the checks on the rig before they are needed."""

from functools import cache

import numpy as np

from rtdecode.checks.arbiter import Arbiter, RigModel
from rtdecode.checks.drift import DriftModel, believable_shift
from rtdecode.checks.factor_model import FactorModel
from rtdecode.checks.gain import SPANS, LevelModel
from rtdecode.checks.harm import SpectraModel
from rtdecode.checks.settings import RigChecks
from rtdecode.checks.windows import WindowMeter
from rtdecode.checks.wiring import SpectralMap, WiringModel


@cache
def compile_rig_checks() -> None:
    """Run the code that is first reached in the middle of a run, where loading it would be late.

    A tiny rig has wrong gains for a while, and then wrong wiring.
    """
    n, checks = 4, RigChecks()
    zeros, ones = np.zeros(n), np.ones(n)
    factors = FactorModel(np.arange(n) / n, ones[None], ones)
    texture = FactorModel(-np.ones(2 * n), np.ones((1, 2 * n)), np.ones(2 * n))
    limits = np.ones((len(SPANS), n)), np.ones(len(SPANS))
    spectra = SpectraModel(factors, 0)
    model = RigModel(
        WiringModel(np.zeros((n, n)), zeros, zeros, 2 * ones, 0.5),
        LevelModel(texture, 1.0, zeros[None], factors, *limits, zeros),
        spectra,
    )
    believable_shift(DriftModel(zeros[None], 1.0), spectra, ones[None], 60 * ones)
    SpectralMap(spectra, zeros[None]).judge(zeros[None], zeros == 0)
    window, arbiter = WindowMeter.of(n, 1, 1, 1, 1).window, Arbiter(["ch"] * n)
    arbiter.set_model(model, checks, zeros[None], None, window)
    window.valid[:], window.levels[:] = True, [9, 0, 0, 0]
    for _ in range(3 * checks.window_blocks):
        arbiter.step(True)
    window.correlations.local[:] = 0.5
    arbiter.step(True)
