"""The wording of messages.

A message names a setting by its Python keyword in backticks, as in "Give it with `rate`." An app
puts its own name for the setting in that place, with `reworded`.
"""

import re
from collections.abc import Mapping, Sequence


def listed(names: Sequence[str], most: int = 8) -> str:
    """The first `most` names with commas between them, and how many more there are."""
    if len(names) == most + 1:  # the last name is as short as "and 1 more"
        most += 1
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def reworded(message: str, names: Mapping[str, str]) -> str:
    """Replace each keyword in backticks by its entry in `names`, if it has one."""
    return re.sub(r"`(\w+)`", lambda found: names.get(found[1], found[0]), message)


def printable(text: str) -> str:
    """Control characters and undecodable bytes become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)
