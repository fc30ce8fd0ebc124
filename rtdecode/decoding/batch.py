"""Frames as the rows of a table, which compiled code fills."""

from typing import NamedTuple

from rtdecode._core.arrays import Array
from rtdecode._core.frame import USUAL_REASONS, Frame
from rtdecode.decoding.back_stages import POSITION
from rtdecode.decoding.front_stages import STATUSES

REASONS = tuple(USUAL_REASONS.get(status, "") for status in STATUSES)


class Batch(NamedTuple):
    """Consecutive frames. `back_stages` names the columns of `table`.

    Only the first can have `masked` channels. `reason` is that of the rows with a reason of their
    own. The others have the usual one for their status.
    """

    table: Array
    masked: tuple[str, ...]
    reason: str


def as_frame(row: Array, masked: tuple[str, ...], reason: str) -> Frame:
    time, _, code, confidence, has_own_reason = row[:POSITION].tolist()
    code, velocity_at = int(code), (len(row) + POSITION) // 2
    position, velocity = row[POSITION:velocity_at].copy(), row[velocity_at:].copy()
    reason = reason if has_own_reason else REASONS[code]
    return Frame(time, position, STATUSES[code], confidence, masked, velocity, reason)
