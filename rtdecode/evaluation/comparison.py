"""Several methods, trained on the start of one recording and tested on the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from rtdecode._core.errors import InputError, require_type
from rtdecode._core.progress import Stages, no_stages
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import run_decoder
from rtdecode.estimators.methods import METHODS, find_method
from rtdecode.estimators.regressors import regressor_method, regressor_name
from rtdecode.evaluation.batches import decode_in_batches
from rtdecode.evaluation.scores.differences import Comparison
from rtdecode.evaluation.scores.scoring import score_decoded
from rtdecode.evaluation.scores.trials import find_trials
from rtdecode.recordings.recording import Recording
from rtdecode.training.trainer import Options, Trainer

TRAINING_SHARE = 2 / 3  # the paper trains on ten minutes and tests on five


def compare(
    recording: Recording,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    training_share: float = TRAINING_SHARE,
    conditions: Sequence[str] | None = None,
    window: tuple[float, float] | None = None,
    stages: Stages = no_stages,
    **options: Any,
) -> Comparison:
    """Train several methods on the start of a recording, and evaluate each on the rest.

    Each method is tuned on the training part alone. All get the same examples, and decode the rest
    as they would live, with the checks, the alignment and the output stage.

    Parameters
    ----------
    recording : Recording
        With ECoG and movement.
    methods : list or dict, optional
        Names that `train` takes as its `method`, and scikit-learn regressors. A dict gives each a
        name of your own. By default, all of `train`'s methods.

        A regressor is copied, and fitted on standardised features and targets: five times to
        cross-validate it, and then on all the examples. It gets each tensor as one row, unless
        its tags say that it takes tensors. One that takes a single target is fitted to each.
    training_share : float, default=2/3
        The share of the recording to train on, between 0 and 1.
    conditions, window : optional
        Which trials of the rest are scored, as for `evaluate`.
    stages : callable, optional
        Called with the name of each stage. It returns a function that is then called with the
        share of that stage that is done.
    **options
        The keywords of `train`, such as `targets` and `channels`.

    Returns
    -------
    Comparison
        A dict of each method's `Evaluation`, in the order given, whose `difference` gives paired
        intervals. Each holds its trained `model`; that of a regressor cannot be saved.
    """
    named = _by_name(methods)
    found = {
        name: find_method(given) if isinstance(given, str) else regressor_method(given)
        for name, given in named.items()
    }
    if not 0 < training_share < 1:
        raise InputError(f"The training share is {training_share:g}. Use one between 0 and 1.")
    require_type(recording, Recording, "read_recording")
    split = training_share * recording.seconds
    test = replace(recording.crop(start=split), controls=())  # those were for another model
    spans = find_trials(test, conditions, window)
    trainer = Trainer.prepare(recording.crop(stop=split), Options(**options), stages)
    comparison = Comparison()
    for name, method in found.items():
        if isinstance(given := named[name], str):
            model = trainer.fit(given, stages).model
        else:
            model = trainer.fit(name, stages, method).model
        progress = stages(f"Testing {name}")
        if method.is_costly:
            decoded = decode_in_batches(model, test, progress)
        else:
            decoded = run_decoder(Decoder(model), test, progress)
        comparison[name] = score_decoded(model, test, decoded, spans)
    return comparison


def _by_name(methods: Any) -> dict[str, Any]:
    """A second regressor of the same class is numbered: "Ridge", "Ridge 2"."""
    if isinstance(methods, Mapping) and methods:
        return {str(name): method for name, method in methods.items()}
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    named: dict[str, Any] = {}
    for method in list(() if methods is None else methods) or METHODS:
        if isinstance(method, str):
            named[method] = method
        else:
            name = regressor_name(method)
            numbered = (f"{name} {n}" if n > 1 else name for n in count(1))
            named[next(each for each in numbered if each not in named)] = method
    return named
