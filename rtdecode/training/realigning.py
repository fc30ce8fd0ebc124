"""A model brought to another day's signal, with no labels."""

from collections.abc import Sequence
from dataclasses import replace

from rtdecode._core.progress import Progress, no_progress
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording
from rtdecode.training.survey import survey


def realigned(
    model: Model, recordings: Sequence[Recording], progress: Progress = no_progress
) -> Model:
    """With the usable channels, levels and checks of these recordings of the model's channels."""
    return replace(model, alignment=survey(recordings, model.recipe, progress).alignment)
