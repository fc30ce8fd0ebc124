"""Whether the link between each recording's ECoG and its movement looks like cortex."""

from collections.abc import Sequence

import numpy as np

from rtdecode._core.scores import classes_of, moves
from rtdecode._core.targets import TargetSpec
from rtdecode.recordings.recording import Recording
from rtdecode.training.examples import Examples
from rtdecode.training.labels.artefacts import artefact_note, is_artefact
from rtdecode.training.labels.coupling import N_BLOCKS, Coupling
from rtdecode.training.labels.timing import estimate_timing

_LEAST_BLOCK_SECONDS = 2.0  # shorter blocks share one movement, and so are not independent
_LEAST_BLOCK_ROWS = 10
_MOST_VALUES = 2**22  # about ten minutes of 64 channels, which is ample and bounds the cost
_ENOUGH_ROWS = 3000  # however many channels there are


def link_notes(
    recordings: Sequence[Recording], examples: Examples, target_spec: TargetSpec
) -> list[str]:
    """Notes on motion that is out of step, and on movement artefacts."""
    centres_hz, step = np.array(examples.recipe.filters.centres_hz), examples.settings.bin_seconds
    most_rows = max(_ENOUGH_ROWS, _MOST_VALUES // (examples.X.shape[0] * len(centres_hz)))
    least_rows = N_BLOCKS * max(_LEAST_BLOCK_SECONDS / step, _LEAST_BLOCK_ROWS)
    notes = []
    for number, recording in enumerate(recordings):
        rows = np.flatnonzero(examples.sources == number)[:most_rows]
        if len(rows) < least_rows or not moves(examples.Y[rows]).any():
            continue
        X = examples.X[rows]
        power = X.collect(
            lambda tensors: tensors[:, :, examples.recipe.filters.rows["power"], -1].mT
        )
        coupling = Coupling.of(power.reshape(len(rows), -1), examples.Y[rows], X.index, step)
        timing = estimate_timing(coupling, step, target_spec.lead_seconds)
        if timing is None:
            continue
        # A subject responds to a cue in their own time.
        cued = any(recording.track(target.name).is_cue for target in target_spec.targets)
        cued = cued or classes_of(examples.Y[rows]) is not None
        if not timing.is_plausible and not cued:
            notes.append(timing.note(recording.name))
        if is_artefact(coupling, centres_hz, timing):
            notes.append(artefact_note(recording.name))
    return notes
