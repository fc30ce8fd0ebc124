"""How a decode went, in the sentences that the terminal and the report share."""

from collections import Counter
from collections.abc import Mapping

from rtdecode._core.findings import code_of
from rtdecode._core.words import listed
from rtdecode.checks.drift import update_advice

_REASONS_SHOWN = 3


def reason_notes(reasons: Mapping[str, int]) -> list[str]:
    """The commonest reasons for which frames were not ok. Warming up needs no explaining."""
    counts = Counter({why: n for why, n in reasons.items() if code_of(why) != "warming_up"})
    return [f"{count:,} not ok: {reason}" for reason, count in counts.most_common(_REASONS_SHOWN)]


def drift_notes(drift: float) -> list[str]:
    """Nothing for a drift of 0, which it is until some movement has been decoded."""
    return [update_advice(drift) or f"Drift since training: {drift:.2f}."] if drift else []


def masked_listed(masked: Mapping[str, str]) -> str:
    """The channels' names, each with its cause if that is known."""
    return listed([f"{name} ({why})" if why else name for name, why in masked.items()], 12)
