"""What to do about each fault of a channel, and how to name many faulty channels briefly."""

import re
from collections.abc import Mapping, Sequence

from rtdecode._core.words import listed

# The decoder's faults, and then those that are found without a model.
REMEDIES = {
    "NaN": "The amplifier sends no numbers. Check its list of channels.",
    "flat or clipped": "Check the leads, and the amplifier's range.",
    "jumping": "Look for a loose contact, or a cable that moves.",
    "bad in training": "Not read until mended, and the model updated.",
    "unplugged": "Check the leads and the connector.",
    "bridged": "Two inputs carry one signal. Dry and reseat the connector.",
    "unlike training": "Check the contact, and look for interference. If it stays, update.",
    "marked bad by hand": "To undo a mark, press Unmark under Signal.",
    "noisy": "Check the contacts, and keep the leads away from other equipment.",
    "faint": "Check the gain, and look for a short to the reference.",
    "mains": "The impedance is probably high. Check the contacts and the leads.",
}

_LEAST_RUN = 3


def grouped(faults: Mapping[str, str]) -> dict[str, list[str]]:
    """From each channel's fault to each fault's channels."""
    groups: dict[str, list[str]] = {}
    for name, why in faults.items():
        groups.setdefault(why, []).append(name)
    return groups


def by_cause(faults: Mapping[str, str], most: int = 12) -> str:
    """Such as "Jumping: ch2, ch9–ch16. NaN: ch5.", with up to `most` items for each cause."""
    return " ".join(
        f"{why[:1].upper()}{why[1:]}: {in_runs(names, most)}."
        for why, names in grouped(faults).items()
    )


def with_remedies(faults: Mapping[str, str], most: int = 12) -> list[str]:
    """For each cause its channels, and what to do."""
    return [
        f"{by_cause(dict.fromkeys(names, why), most)} {REMEDIES.get(why, '')}".strip()
        for why, names in grouped(faults).items()
    ]


def in_runs(names: Sequence[str], most: int = 12) -> str:
    """The names, with those that are numbered in a row given as a range."""
    runs: list[list[str]] = []
    for name in names:
        if runs and _follows(runs[-1][-1], name):
            runs[-1].append(name)
        else:
            runs.append([name])
    items: list[tuple[str, int]] = []  # each with the number of channels that it stands for
    for run in runs:
        is_range = len(run) >= _LEAST_RUN
        items += [(f"{run[0]}–{run[-1]}", len(run))] if is_range else [(name, 1) for name in run]
    if sum(n for _, n in items[most:]) == 1:  # its name is as short as "and 1 more"
        most += 1
    n_more = sum(n for _, n in items[most:])
    return listed([text for text, _ in items[:most]], most) + (
        f" and {n_more} more" if n_more else ""
    )


def _follows(earlier: str, later: str) -> bool:
    first, second = (re.fullmatch(r"(.*?)(\d{1,9})", name) for name in (earlier, later))
    return bool(first and second and first[1] == second[1] and int(first[2]) + 1 == int(second[2]))
