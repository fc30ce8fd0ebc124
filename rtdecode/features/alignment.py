"""Features measured against their usual level."""

from typing import NamedTuple

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.jit import in_place
from rtdecode._core.state import Scalars, doubles
from rtdecode.features.settings import FeatureSettings


class Adaptation(Scalars):
    """The share of each deviation that a running baseline takes up, and the hops in `sums`."""

    rate: float
    n_summed: int


class Aligner(NamedTuple):
    """Subtracts a `baseline` from the features: the `centre`, or a running mean that starts there.

    `centre_weight` is what remains of the centre in that mean. `sums` are of unaligned features.
    """

    centre: Array
    baseline: Array
    centre_weight: Array
    sums: Array
    now: Adaptation

    @classmethod
    def of(cls, settings: FeatureSettings, centre: Array) -> "Aligner":
        shape = centre.shape
        aligner = cls(
            doubles(centre), doubles(centre), np.ones(shape[1]), np.zeros(shape), Adaptation.zeros()
        )
        aligner.realign(settings, centre)
        return aligner

    def realign(self, settings: FeatureSettings, centre: Array) -> Array:
        """Go on as if started with this centre, and return how much that raises each feature."""
        before, seconds = self.baseline.copy(), settings.baseline_seconds
        self.now.rate = settings.hop_seconds / seconds if seconds else 0.0
        if seconds:
            self.baseline[:] += self.centre_weight * (centre - self.centre)
        else:
            self.baseline[:], self.centre_weight[:] = centre, 1
        self.centre[:] = centre
        return np.asarray(before - self.baseline)


@in_place
def align(aligner: Aligner, features: Array, masked: Array, adapt: bool, out: Array) -> None:
    """`out` becomes (features, channels), with 0 for masked channels."""
    baseline, sums, rate = aligner.baseline, aligner.sums, aligner.now.rate if adapt else 0.0
    aligner.now.n_summed += 1
    for row in range(len(baseline)):
        for c in range(len(masked)):
            sums[row, c] += features[row, c]
            out[row, c] = 0.0 if masked[c] else features[row, c] - baseline[row, c]
    if rate:
        for row in range(len(baseline)):
            for c in range(len(masked)):
                baseline[row, c] += rate * out[row, c]
        for c in range(len(masked)):
            aligner.centre_weight[c] *= 1.0 if masked[c] else 1 - rate


@in_place
def take_mean(aligner: Aligner, mean: Array, aligned_mean: Array) -> None:
    """The mean since the last call, in which masked channels have their real values."""
    for row in range(len(mean)):
        for c in range(mean.shape[1]):
            mean[row, c] = aligner.sums[row, c] / aligner.now.n_summed
            aligned_mean[row, c] = mean[row, c] - aligner.baseline[row, c]
    aligner.sums[:], aligner.now.n_summed = 0, 0
