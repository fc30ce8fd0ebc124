"""Several methods, trained on the start of one recording and tested on the rest."""

from collections.abc import Sequence
from typing import Any

from rtdecode._core.errors import InputError, require_type
from rtdecode._core.progress import Stages, no_stages
from rtdecode.estimators.methods import METHODS, find_method
from rtdecode.evaluation.scoring import Evaluation, evaluate
from rtdecode.recordings.recording import Recording
from rtdecode.training.inputs import as_names
from rtdecode.training.trainer import Options, Trainer

TRAINING_SHARE = 2 / 3  # the paper trains on ten minutes and tests on five


def compare(
    recording: Recording,
    methods: Sequence[str] | None = None,
    *,
    training_share: float = TRAINING_SHARE,
    stages: Stages = no_stages,
    **options: Any,
) -> dict[str, Evaluation]:
    """Train several methods on the start of a recording, and evaluate each on the rest.

    Each method is tuned on the training part alone.

    Parameters
    ----------
    recording : Recording
        With ECoG and movement.
    methods : sequence of str, optional
        Names that `train` takes as its `method`. By default all of them.
    training_share : float, default=2/3
        The share of the recording to train on, between 0 and 1.
    stages : callable, optional
        Called with the name of each stage. It returns a function that is then called with the
        share of that stage that is done.
    **options
        The keywords of `train`, such as `targets` and `channels`.

    Returns
    -------
    dict of str to Evaluation
        By method, in the order given. Each holds its trained `model`.
    """
    names = list(dict.fromkeys(as_names(methods) or METHODS))
    for name in names:
        find_method(name)
    if not 0 < training_share < 1:
        raise InputError(f"The training share is {training_share:g}. Use one between 0 and 1.")
    require_type(recording, Recording, "read_recording")
    split = training_share * recording.seconds
    trainer = Trainer.prepare(recording.crop(stop=split), Options(**options), stages)
    test = recording.crop(start=split)
    return {
        name: evaluate(trainer.fit(name, stages), test, stages(f"Testing {name}")) for name in names
    }
