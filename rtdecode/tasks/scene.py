"""What a task shows at one moment. It passes between processes."""

from dataclasses import dataclass

from rtdecode._core.arrays import Array

_STAGES = {
    "watch": "watching",
    "shared": "shared control",
    "test": "frozen test",
    "grid": "grid test",
}


@dataclass(frozen=True, eq=False, slots=True)
class TaskScene:
    """Places are in a cube from −1 to 1: x to the right, and y away and z up, or in 2-D y up.

    Attributes
    ----------
    cursor : array of shape (dimensions,)
    target : array of shape (dimensions,), or None
        There is none during a rest, and after the end.
    radius : float
        Of the target.
    phase : {"reach", "click", "rest", "return", "finished"}
        In "return" the computer carries the cursor to a target that was missed or skipped. In
        "click" the cursor has arrived, and the person squeezes.
    block : {"watch", "shared", "test", "grid"}
    assistance : float
        The computer's share of the velocity, from 0 to 1.
    dwelt : float
        The share of the dwell time that has passed with the cursor in the target.
    n_hits, n_trials : int
        So far, with and without assistance.
    pause : str
        Why the task stands still, or "" while it runs.
    progress : float
        The share of the protocol that is done.
    n_skips : int
        How many of the `n_trials` were skipped.
    wants_click : bool
        Whether the screen asks for a click now.
    is_pressed : bool
        Whether the model decodes one.
    """

    cursor: Array
    target: Array | None
    radius: float
    phase: str
    block: str
    assistance: float
    dwelt: float
    n_hits: int
    n_trials: int
    pause: str
    progress: float
    n_skips: int = 0
    wants_click: bool = False
    is_pressed: bool = False

    @classmethod
    def without_a_task(cls, cursor: Array, pause: str, is_pressed: bool) -> "TaskScene":
        """The cursor alone, in the phase "free"."""
        return cls(cursor, None, 0, "free", "test", 0, 0, 0, 0, pause, 1, is_pressed=is_pressed)

    @property
    def stage(self) -> str:
        """For the operator."""
        return _STAGES[self.block] if self.phase != "finished" else "finished"
