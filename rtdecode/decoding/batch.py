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
    states: tuple[str, ...]

    @property
    def first(self) -> Frame:
        return as_frame(parts_of(self.table[0]), self.masked, self.reason, self.states)


def parts_of(row: Array) -> tuple[Array, Array, Array]:
    """Views of its leading numbers, its position and its velocity."""
    velocity_at = (len(row) + POSITION) // 2
    return row[:POSITION], row[POSITION:velocity_at], row[velocity_at:]


def as_frame(
    parts: tuple[Array, Array, Array], masked: tuple[str, ...], reason: str, states: tuple[str, ...]
) -> Frame:
    leading, position, velocity = parts
    time, _, number, confidence, has_own_reason, has_masked, state, presses, evidence = (
        leading.tolist()
    )
    code = int(number)
    reason, masked = reason if has_own_reason else REASONS[code], masked if has_masked else ()
    return Frame(
        time,
        position.copy(),
        STATUSES[code],
        confidence,
        masked,
        velocity.copy(),
        reason,
        states[int(state)],
        int(presses),
        evidence,
    )
