"""Whose recordings are, and telling them apart. A subject is known only by a code."""

import datetime
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rtdecode._core.errors import InputError, MismatchError
from rtdecode._core.words import listed

if TYPE_CHECKING:
    from rtdecode.recordings.recording import Recording

_LONGEST_CODE = 64


def subject_code(given: object) -> str:
    """As it was typed, less BIDS's "sub-". Empty for `None`."""
    code = "" if given is None else str(given).strip().removeprefix("sub-")
    if len(code) > _LONGEST_CODE or not code.isprintable():
        raise InputError(f"`subject` is {code[:80]!r}. Give a short code, such as P01.")
    return code


def iso_date(given: object) -> str:
    """Of a date, or of a text that begins with one. Empty for `None`."""
    try:
        return datetime.date.fromisoformat(str(given).strip()[:10]).isoformat() if given else ""
    except ValueError:
        raise InputError(f"`date` is {given!r}. Write it as 2026-01-31.") from None


def one_subject(codes: Iterable[str], mix_subjects: bool, whose: str) -> tuple[str, ...]:
    """The codes that are known, each once. Several are refused, unless they are meant to be mixed.

    `whose` names what would be mixed.
    """
    known: dict[str, str] = {}
    for code in filter(None, codes):
        known.setdefault(code.casefold(), code)
    if len(known) > 1 and not mix_subjects:
        raise MismatchError(
            f"{whose} are of different subjects: {listed(list(known.values()))}. Check the files "
            "and `subject`. If you mean to mix them, add `mix_subjects`."
        )
    return tuple(known.values())


def strangers(codes: Iterable[str], known: Collection[str]) -> list[str]:
    """Those of the codes that are not among a model's `known` ones, if it has any."""
    own = {code.casefold() for code in known}
    return [code for code in codes if own and code and code.casefold() not in own]


def distinct_names(
    sources: Sequence[tuple[str, tuple[str, ...]]], taken: Collection[str]
) -> list[str]:
    """From each recording's name and folders. A name that repeats, or is `taken`, gets a folder.

    That is the nearest in which they differ, and no other: a path may say more than it should. If
    there is none they are numbered.
    """
    names = []
    for name, folders in sources:
        namesakes = {own[::-1] for other, own in sources if other == name}
        levels = enumerate(zip(*namesakes, strict=False))
        differing = [level for level, there in levels if len(set(there)) > 1]
        if len(differing) == 0 and name in taken and folders:
            differing = [0]
        shown = differing
        for level in differing:  # one folder is enough if it alone tells them all apart
            if len({own[level] for own in namesakes}) == len(namesakes):
                shown = [level]
                break
        names.append("/".join([*(folders[-1 - level] for level in shown[::-1]), name]))
    return [
        f"{name} ({names[:place].count(name) + 1})" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]


def named_apart(
    recordings: Sequence["Recording"], taken: Collection[str] = ()
) -> list["Recording"]:
    names = distinct_names([(each.name, each.folders) for each in recordings], taken)
    return [replace(each, name=name) for each, name in zip(recordings, names, strict=True)]
