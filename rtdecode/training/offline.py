"""Decoding a recording as a live session would, which refits the model if channels are lost."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode._core.progress import Progress, no_progress
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.offline import Decoded, Watcher, run_decoder
from rtdecode.decoding.schedule import set_mapping
from rtdecode.model.mapping import Mapping
from rtdecode.model.model import Model
from rtdecode.recordings.recording import Recording

if TYPE_CHECKING:
    from rtdecode.training.learner import Learner

_WORTH_A_REFIT = 0.02  # of importance. Imputation makes up for less.


def decode(
    model: Model,
    recording: Recording,
    progress: Progress = no_progress,
    watcher: Watcher | None = None,
    *,
    ignore_controls: bool = False,
) -> Decoded:
    """Decode a whole recording, to the frames that a live stream of it would give.

    If channels that the model relies on are lost, it is refitted without them, as it is live.

    Parameters
    ----------
    model : Model
    recording : Recording
        It must have the model's channels and rate.
    progress : callable, optional
        Called with the fraction done.
    watcher : Watcher, optional
        Shown the samples, and the decoder after each frame.
    ignore_controls : bool, default False
        Do not repeat the holds and output settings that a live session recorded. By default they
        are repeated if it used this model, except for settings that you have changed since.

    Returns
    -------
    Decoded
        With the arrays `time`, `status`, `confidence`, `position`, `velocity`, `state` and
        `presses`.
    """
    decoder, refitting = Decoder(model), RefittingInStep(model)
    on_loss = None if isinstance(watcher, RefittingInStep) else refitting.follow_losses
    decoded = run_decoder(
        decoder, recording, progress, watcher, ignore_controls=ignore_controls, on_loss=on_loss
    )
    return replace(decoded, notes=decoded.notes + tuple(dict.fromkeys(refitting.notes)))


class RefittingInStep:
    """Hands a decoder a model for the channels that it has left, while the samples wait.

    `on_note` is told what was done. By default it adds to `notes`.
    """

    def __init__(self, model: Model) -> None:
        self.notes: list[str] = []
        self.on_note: Callable[[str], None] = self.notes.append
        self._model, self._watch = model, LossWatch()

    @cached_property
    def learner(self) -> "Learner":
        from rtdecode.training.learner import Learner, LearningSettings  # slow to import

        return Learner(self._model, LearningSettings())

    def see_samples(self, samples: Array) -> None:
        """The features are all that it needs."""

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        self.follow_losses(decoder)

    def follow_losses(self, decoder: Decoder) -> None:
        if self._watch.has_news(decoder):
            model, note = self.learner.do_without(decoder.lost)
            self.on_note(note)
            if model:
                self._hand_over(decoder, model)

    def _hand_over(self, decoder: Decoder, model: Model) -> None:
        set_mapping(decoder, model.mapping)


class LossWatch:
    """Says when a decoder's model should be refitted for the channels that it has."""

    def __init__(self) -> None:
        self._seen: tuple[tuple[str, ...], Mapping] | None = None

    def has_news(self, decoder: Decoder) -> bool:
        """Whether it relies on channels that are lost, or ignores some that are not.

        That is true only once for the same channels and mapping, since a refit may be refused.
        """
        lost, model = decoder.lost, decoder.model
        mapping = model.mapping
        if lost == mapping.ignored or self._seen == (lost, mapping):
            return False
        self._seen = lost, mapping
        relied_on = mapping.importance.channels[np.isin(model.channels, lost)].sum()
        return bool(relied_on > _WORTH_A_REFIT or set(mapping.ignored) - set(lost))
