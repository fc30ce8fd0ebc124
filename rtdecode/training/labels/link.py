"""Whether the link between each recording's ECoG and its movement looks like cortex.

When cortex is active its power rises in gamma, falls in beta, and changes little between them.
An artefact raises all three together, and does so at the very moment of the movement.

Cross-validation cannot show that: a model learns to predict late movement from its older bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.scores import classes_of, moves
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import Examples
from rtdecode.training.labels.coupling import N_BLOCKS, Coupling, t_value, whitened, whitening

USUAL_LEAD_SECONDS = 0.15
_PLAUSIBLE_LEAD_SECONDS = (-0.05, 0.4)  # sensory cortex trails a little, and planning runs ahead
_SEARCHED_SECONDS = 5.0  # on each side
_FILTER_DELAY_SECONDS = 0.03  # of band power, typically
_LEAST_LINK_T = 5.0  # high, because the best of a hundred shifts is tested
_LEAST_MISMATCH_T = 3.0
_MOST_PLAUSIBLE_SHARE = 0.8  # of the link's strength. A broad peak does not place it well.

_LEAST_BLOCK_SECONDS = 2.0  # shorter blocks share one movement, and so are not independent
_LEAST_BLOCK_ROWS = 10
_MOST_VALUES = 2**22  # about ten minutes of 64 channels, which is ample and bounds the cost
_ENOUGH_ROWS = 3000  # however many channels there are

_BETA_HZ, _BETWEEN_HZ, _GAMMA_HZ = (10, 30), (30, 50), (55, np.inf)
_LEAST_T = 3.0
_BROAD_SHARE = 0.3  # of the change in gamma, that the bands below it must show
_BROAD_SHARE_WITHOUT_LEAD = 0.15  # less will do when the timing is that of an artefact too
_NO_LEAD_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    """The link is strongest with the state `shift` bins later: a lead of `lead_seconds`."""

    shift: int
    lead_seconds: float
    is_plausible: bool

    def note(self, name: str) -> str:
        relation = "leads" if self.lead_seconds > 0 else "trails"
        return (
            f"The motion in {name} seems out of step: the ECoG {relation} it by "
            f"{abs(self.lead_seconds):.2f} s, where cortex normally leads by 0.05 to 0.3 s. The "
            "cross-validated r does not show the harm. Check the clocks, or train again with a "
            f"`motion_offset` of {USUAL_LEAD_SECONDS - self.lead_seconds:+.2f} s, added to any "
            "that you gave."
        )


def estimate_timing(coupling: Coupling, bin_seconds: float, target_lead: float) -> Timing | None:
    """`None` if no shift shows a clear link. The poses lie `target_lead` ahead of their bins."""
    most = round(_SEARCHED_SECONDS / bin_seconds)
    shifts = np.arange(-most, most + 1)
    leads = (shifts + 0.5) * bin_seconds + _FILTER_DELAY_SECONDS + target_lead
    # Whitened, so that a burst on every channel counts as one feature.
    white = replace(coupling, features=whitened(coupling.features))
    products = white.products(shifts)
    # How well each block agrees with the others. Without a link, this is 0 on average.
    by_block = np.einsum("bfsk,bfsk->bs", products, products.sum(axis=0) - products)
    strength = by_block.mean(axis=0)
    best = int(strength.argmax())
    if t_value(by_block[:, best] - np.median(by_block, axis=1)) < _LEAST_LINK_T:
        return None
    lowest, highest = _PLAUSIBLE_LEAD_SECONDS
    # With long bins none may lie inside, and then the nearest stands for them.
    outside = np.abs(leads - np.clip(leads, lowest, highest))
    rival = int(np.where(outside == outside.min(), strength, -np.inf).argmax())
    mismatched = (
        strength[rival] < _MOST_PLAUSIBLE_SHARE * strength[best]
        and t_value(by_block[:, best] - by_block[:, rival]) > _LEAST_MISMATCH_T
    )
    lead = leads[best] + bin_seconds * _vertex(strength, best)
    return Timing(int(shifts[best]), float(lead), not mismatched)


def _vertex(values: Array, peak: int) -> float:
    """Where a parabola through a peak and its neighbours is highest, in steps from the peak."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, top, after = values[peak - 1 : peak + 2]
    return float((after - before) / (2 * (2 * top - before - after)))


def link_notes(
    recordings: Sequence[Recording], examples: Examples, target_spec: TargetSpec
) -> list[str]:
    """Notes on motion that is out of step, and on movement artefacts."""
    centres_hz, step = np.array(examples.recipe.filters.centres_hz), examples.settings.bin_seconds
    most_rows = max(_ENOUGH_ROWS, _MOST_VALUES // (examples.X.shape[0] * len(centres_hz)))
    least_rows = N_BLOCKS * max(_LEAST_BLOCK_SECONDS / step, _LEAST_BLOCK_ROWS)
    notes = []
    for number, recording in enumerate(recordings):
        rows = np.flatnonzero(examples.sources == number)[:most_rows]
        if len(rows) < least_rows or not moves(examples.Y[rows]).any():
            continue
        X = examples.X[rows]
        power = X.collect(
            lambda tensors: tensors[:, :, examples.recipe.filters.rows["power"], -1].mT
        )
        coupling = Coupling.of(power.reshape(len(rows), -1), examples.Y[rows], X.index, step)
        timing = estimate_timing(coupling, step, target_spec.lead_seconds)
        if timing is None:
            continue
        # A subject responds to a cue in their own time.
        cued = any(recording.track(target.name).is_cue for target in target_spec.targets)
        cued = cued or classes_of(examples.Y[rows]) is not None
        if not timing.is_plausible and not cued:
            notes.append(timing.note(recording.name))
        if is_artefact(coupling, centres_hz, timing):
            notes.append(artefact_note(recording.name))
    return notes


def is_artefact(coupling: Coupling, centres_hz: Array, timing: Timing) -> bool:
    """The features are each band's power on every channel, one band after another."""
    groups = [
        (low <= centres_hz) & (centres_hz < high)
        for low, high in (_BETA_HZ, _BETWEEN_HZ, _GAMMA_HZ)
    ]
    if not all(group.any() for group in groups):
        return False
    products = coupling.products(np.array([timing.shift]))
    products = products.reshape(len(products), len(centres_hz), -1, products.shape[-1])
    # One filter across the channels serves every band, so that it keeps the spectrum's shape.
    across = whitening(coupling.features.reshape(-1, products.shape[2]))
    by_group = [across @ products[:, group].mean(axis=1) for group in groups]
    # Each block is measured along the pattern that gamma has in the other blocks.
    pattern = by_group[-1].sum(axis=0) - by_group[-1]
    beta, between, gamma = (np.einsum("bck,bck->b", own, pattern) for own in by_group)
    no_lead = abs(timing.lead_seconds) < _NO_LEAD_SECONDS
    share = _BROAD_SHARE_WITHOUT_LEAD if no_lead else _BROAD_SHARE
    return bool(
        min(t_value(gamma), t_value(between)) > _LEAST_T
        and between.mean() > share * gamma.mean()
        and t_value(beta) > -_LEAST_T / 2
    )


def artefact_note(name: str) -> str:
    return (
        f"In {name} power follows the movement across all bands at once, which is likely a "
        "movement artefact: cortex raises gamma and lowers beta. The model may be decoding cables "
        "or muscles, whatever its r. Secure the cables and the reference and record again, or "
        "leave out the affected `channels`."
    )
