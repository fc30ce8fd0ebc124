"""The ways in which a connector is commonly put back wrongly."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtdecode._core.arrays import Array

_BANK_SIZES = (8, 16, 32, 64, 128, 256)
_MOST_BANKS = 8


class Rewiring(NamedTuple):
    """The input `order[c]` carries the electrode that belongs on input c.

    `template` has a pair of braces for each of `places`, which are the channels that it names.
    """

    order: Array
    template: str
    places: tuple[int, ...]

    @property
    def is_one_pair(self) -> bool:
        return bool(np.count_nonzero(self.order != np.arange(len(self.order))) == 2)

    def described(self, names: Sequence[str]) -> str:
        plain = [re.sub(r"^ch(?=\d+$)", "", names[place]) for place in self.places]
        return self.template.format(*plain)


@cache
def likely_rewirings(n: int) -> list[Rewiring]:
    """Banks of `n` channels that are reversed, shifted or swapped."""
    sizes = sorted({n, n // 2, *_BANK_SIZES}, reverse=True)
    found: dict[bytes, Rewiring] = {}
    for size in (size for size in sizes if 4 <= size <= n and n // size <= _MOST_BANKS):
        banks = [np.arange(first, first + size) for first in range(0, n - size + 1, size)]
        for rewiring in _of_banks(n, banks):
            found.setdefault(rewiring.order.tobytes(), rewiring)
    return list(found.values())


def swap(n: int, a: int, b: int) -> Rewiring:
    return _rewiring(n, [a, b], [b, a], "Channels {} and {} look swapped", min(a, b), max(a, b))


def _of_banks(n: int, banks: list[Array]) -> Iterator[Rewiring]:
    for bank in banks:
        ends = bank[0], bank[-1]
        yield _rewiring(n, bank, bank[::-1], "Channels {} to {} look reversed", *ends)
        for by, word in ((1, "one"), (-1, "one"), (2, "two"), (-2, "two")):
            text = f"Channels {{}} to {{}} look shifted by {word}"
            yield _rewiring(n, bank, np.roll(bank, by), text, *ends)
        if len(bank) % 2 == 0:
            text = "Odd and even channels from {} to {} look swapped"
            yield _rewiring(n, bank, bank.reshape(-1, 2)[:, ::-1], text, *ends)
    for a, b in combinations(banks, 2):
        text = "Channels {} to {} look swapped with {} to {}"
        yield _rewiring(n, [a, b], [b, a], text, a[0], a[-1], b[0], b[-1])
    text = f"Each bank of {len(banks[0])} from channel {{}} to {{}} looks reversed"
    yield _rewiring(n, banks, np.fliplr(banks), text, 0, banks[-1][-1])


def _rewiring(
    n: int, electrodes: ArrayLike, inputs: ArrayLike, text: str, *places: int
) -> Rewiring:
    order = np.arange(n)
    order[np.ravel(electrodes)] = np.ravel(inputs)
    return Rewiring(order, text, places)
