"""What a live session records of its controls, so that decoding its file gives the same frames."""

import msgspec

STREAM_NAME = "rtdecode-controls"
STREAM_TYPE = "rtdecode.controls"

Settings = dict[str, float | bool | None]  # the fields of an `OutputPolicy`


class Guidance(msgspec.Struct, frozen=True):
    """In a task, the computer's share of the cursor's velocity, and the target that it aims at."""

    target: tuple[float, ...] | None = None
    assistance: float = 0.0


class Control(msgspec.Struct, frozen=True, omit_defaults=True):
    """The whole state of the controls, from some sample on. It is stored as one line of JSON.

    Attributes
    ----------
    n_samples : int
        How many samples had been decoded when it took effect.
    after : float or None
        The last of those samples' raw timestamp, which finds the place if samples are lost.
    model_id : str
        The identity of the model.
    model_output, output : dict
        The model's own output policy, and the one in effect.
    hold : bool
        Whether the operator held the output.
    late : bool
        Whether the samples came too late for their frames to go out, so that the pose stood still.
    update : bytes or None
        If another mapping took over here, its changes from the model's own. It then stays.
    guidance : Guidance or None
        In a task, how the cursor was helped.
    task_model : bytes or None
        In a task, if a model took over here, its changes from the one before. The first is whole.
    marked : tuple of str or None
        The model's channels that were marked bad. Recordings of format 2 do not say.
    """

    n_samples: int
    after: float | None
    model_id: str
    model_output: Settings
    output: Settings
    hold: bool
    late: bool
    update: bytes | None = None
    guidance: Guidance | None = None
    task_model: bytes | None = None
    marked: tuple[str, ...] | None = None
