"""By how much the ECoG leads the recorded movement, which shows clocks that are out of step.

Cross-validation cannot show that: a model learns to predict late movement from its older bins.
"""

from dataclasses import dataclass, replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.training.labels.coupling import Coupling, t_value, whitened

USUAL_LEAD_SECONDS = 0.15
_PLAUSIBLE_LEAD_SECONDS = (-0.05, 0.4)  # sensory cortex trails a little, and planning runs ahead
_SEARCHED_SECONDS = 5.0  # on each side
_FILTER_DELAY_SECONDS = 0.03  # of band power, typically
_LEAST_LINK_T = 5.0  # high, because the best of a hundred shifts is tested
_LEAST_MISMATCH_T = 3.0
_MOST_PLAUSIBLE_SHARE = 0.8  # of the link's strength. A broad peak does not place it well.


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
