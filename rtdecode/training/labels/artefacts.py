"""Signs that the features follow movement through cables or muscles, and not through cortex.

When cortex is active its power rises in gamma, falls in beta, and changes little between them.
An artefact raises all three together, and does so at the very moment of the movement.
"""

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.training.labels.coupling import Coupling, t_value, whitening
from rtdecode.training.labels.timing import Timing

_BETA_HZ, _BETWEEN_HZ, _GAMMA_HZ = (10, 30), (30, 50), (55, np.inf)
_LEAST_T = 3.0
_BROAD_SHARE = 0.3  # of the change in gamma, that the bands below it must show
_BROAD_SHARE_WITHOUT_LEAD = 0.15  # less will do when the timing is that of an artefact too
_NO_LEAD_SECONDS = 0.05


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
