"""Picking a model's channels out of a recording or a stream."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import MismatchError
from rtdecode._core.findings import Finding, code_of
from rtdecode._core.words import listed

BAD = Finding("marked_bad")  # why a channel is left out
RATE_MATCH = 0.001  # declared rates this close are the same rate, rounded differently


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"ch{n}" for n in range(1, count + 1))


def names_by_position(
    wanted: Sequence[str], numbered: Sequence[str], trained_on_unnamed: int, source: str
) -> tuple[str, ...]:
    """Name the channels of a source that has no names, going by their order.

    The source must have as many channels as the model, or as many as the unnamed source that the
    model was trained on.
    """
    if len(numbered) == trained_on_unnamed and set(wanted) <= set(numbered):
        return tuple(numbered)
    if len(numbered) == len(wanted):
        return tuple(wanted)
    raise MismatchError(
        f"{source} has {len(numbered)} channels with no names, and the model has {len(wanted)}. "
        "Give the channels their names, or send exactly the ones that were trained on."
    )


def places_named(name: str, names: Sequence[str]) -> list[int]:
    """The indices at which `name` occurs. Letter case is ignored if there is no exact match."""
    exact = [place for place, other in enumerate(names) if other == name]
    return exact or [
        place for place, other in enumerate(names) if other.casefold() == name.casefold()
    ]


def match_channels(wanted: Sequence[str], found: Sequence[str], source: str) -> Array:
    """Where each wanted channel is, by name."""
    exact = defaultdict(list)
    for place, name in enumerate(found):
        exact[name].append(place)
    places = {name: exact[name] or places_named(name, found) for name in wanted}
    if missing := [name for name in wanted if not places[name]]:
        raise MismatchError(
            f"{source} lacks the channels {listed(missing)}; it has {listed(found)}. "
            "Check the names, and that the montage is the one that was trained on."
        )
    uses = Counter(place for named in places.values() for place in named)
    if repeated := [n for n, named in places.items() if len(named) > 1 or uses[named[0]] > 1]:
        raise MismatchError(
            f"{source} has more than one channel named {listed(repeated)}. Give each channel a "
            "name of its own, or leave those out of training with `channels`."
        )
    return np.array([places[name][0] for name in wanted], int)


def require_rate(wanted: float, found: float, source: str) -> None:
    if not abs(found - wanted) <= RATE_MATCH * wanted:
        raise MismatchError(
            f"{source} is sampled at {found:g} Hz, and the model is for {wanted:g} Hz. "
            f"Use ECoG that is sampled at {wanted:g} Hz, or train a model at {found:g} Hz."
        )


def auxiliary_inputs(
    wanted: Sequence[str], brain: Sequence[str], auxiliary: Sequence[str], n_unnamed: int | None
) -> list[str]:
    """Those of a source's auxiliary channels that a model reads, although they are not brain.

    `n_unnamed` is `None` if the source has names. If it has none, its channels are numbered, and
    a number means the same only if the source is as wide as the one that the model was trained on.
    """
    known = {name.casefold() for name in brain}
    missing = [name for name in wanted if name.casefold() not in known]
    found = [auxiliary[place] for name in missing for place in places_named(name, auxiliary)]
    return found if n_unnamed in (None, len(brain) + len(found)) else []


def left_out_notes(inputs: Sequence[str], reasons: Mapping[str, str]) -> list[str]:
    """A note, if a model reads channels that training leaves out by default."""
    marked = ("marked_bad", "marked_by_hand")
    found = [f"{c} ({reasons[c]})" for c in inputs if code_of(reasons.get(c, BAD)) not in marked]
    if not found:
        return []
    return [
        f"The model reads {listed(found)}, which training now leaves out by default. It runs as "
        "it was trained, but its output may follow those signals and not the cortex. Unless you "
        "chose them on purpose, train it again without them."
    ]
