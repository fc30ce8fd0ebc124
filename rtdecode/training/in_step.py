"""Learning in step with the decoding of a file, so that the result is repeatable."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtdecode._core.errors import RecordingError
from rtdecode._core.frame import Frame
from rtdecode.decoding.decoder import Decoder
from rtdecode.model.file import save_model
from rtdecode.model.model import Model
from rtdecode.recordings import clock
from rtdecode.recordings.recording import Recording
from rtdecode.training.inputs import require_own_subject, with_origins
from rtdecode.training.labels.cues import source_of, with_state_tracks
from rtdecode.training.learner import Learner, LearningSettings, require_pose_model
from rtdecode.training.offline import RefittingInStep
from rtdecode.training.pairing import BinPicker, Pairing


class LearningInStep(RefittingInStep):
    """A watcher for `decode`, which hands the decoder each better model as live learning would.

    The learner is given the recording's motion and cues only up to the present frame. Each model
    that takes over replaces the file `save`.

    Attributes
    ----------
    learner : Learner
    n_updates : int
        How many models were handed over.
    """

    def __init__(
        self,
        model: Model,
        recording: Recording,
        settings: LearningSettings,
        save: Path | None = None,
        mix_subjects: bool = False,
    ) -> None:
        super().__init__(model)
        require_pose_model(model)
        spec, states = model.target_spec, model.states[1:]
        labelled = with_state_tracks(recording, states)
        labelled.positions(spec, np.zeros(1, int))  # refuses other targets and units
        if len(clock.segments(recording.timestamps)) > 1:
            raise RecordingError(
                f"The clock of {recording.name} steps back, so it cannot be learned from in one "
                "go. Pick a stretch with `start` and `stop`."
            )
        require_own_subject(model, [recording], mix_subjects)
        self._tracks, self._events = [], deque(recording.events if states else ())
        names = {*model.targets, spec.relative_to, *map(source_of, states)} - {""}
        for name in filter(recording.has_track, sorted(names)):
            track = recording.track(name)
            self._tracks.append(replace(track, target=replace(track.target, name=name)))
        self.learner = Learner(with_origins(model, [recording]), settings, recording.name)
        self.n_updates = 0
        self._picker, self._pairing = BinPicker(model), Pairing(model)
        self._given_until, self._save = -np.inf, save

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        self.follow_losses(decoder)
        if (time_bin := self._picker.step(decoder, frame)) is None:
            return
        for track in self._tracks:
            rows = slice(*np.searchsorted(track.timestamps, [self._given_until, frame.time]))
            self._pairing.add_motion(
                replace(track, timestamps=track.timestamps[rows], values=track.values[rows])
            )
        while self._events and self._events[0].onset < frame.time:
            self._pairing.add_event(self._events.popleft())
        self._given_until = frame.time
        if paired := self._pairing.add_bin(time_bin):
            for verdict in self.learner.add(*paired):
                if verdict.news:
                    self.on_note(verdict.news)
                if verdict.model:
                    self._hand_over(decoder, verdict.model)

    def _hand_over(self, decoder: Decoder, model: Model) -> None:
        super()._hand_over(decoder, model)
        self.n_updates += 1
        if self._save:
            save_model(model, self._save, force=True)
