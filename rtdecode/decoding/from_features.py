"""The decoder's second half alone, on time bins that its first half made earlier."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.decoding.back_stages import BackStages, pinned_hops
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.decoding.front_stages import OK
from rtdecode.decoding.in_python import PythonPredictors
from rtdecode.model.model import Model


def decode_features(model: Model, bins: Array, newest: Array, masked: Array) -> Array:
    """A row of `BackStages.frames` for each tensor that ends with one of the `newest` of `bins`.

    These are the stages of a live hop, at one step a bin. The channels that are `masked` are so
    throughout, and are imputed.
    """
    features, model = model.features, replace(model, experience=None)
    front_end = FrontEnd(model.recipe, model.alignment, model.mapping)
    front, masked = front_end.stages, masked & model.alignment.usable
    front.channels.masked[:] = masked | ~model.alignment.usable
    front.found.n_failed, now = masked.sum(), front.ring.now
    back = BackStages.of(model, front, None, features.bin_seconds)
    run = pinned_hops(front, back)
    in_python = PythonPredictors(model, back, None)
    no_samples = np.zeros((0, len(masked)), np.float32), np.zeros(0)
    frames, first = np.empty((len(newest), back.frames.shape[1])), 0
    for row, last in enumerate(newest.tolist()):
        for at in range(max(first, last + 1 - features.n_bins), last + 1):
            now.hops += features.hops_per_bin
            now.time += features.bin_seconds
            front.sliding.bin_of(now.hops)[:] = bins[at] * model.alignment.usable
            front_end.help_hop()
            if at == last and back.needs_python:
                in_python.predict(front_end)
            front.found.status = OK if at == last else front.found.problem
            back.now.is_midway, back.now.waits_for = True, 0
            run(*no_samples, 0, 1)
        frames[row], first = back.frames[0], last + 1
    return frames
