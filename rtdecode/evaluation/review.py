"""Decoding a whole recording ahead of time, so that a window can seek in it freely."""

from dataclasses import replace

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode._core.progress import Progress, no_progress
from rtdecode._core.targets import TargetSpec
from rtdecode.checks.samples import FAULTS, NOT_FINITE
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.display import Review, Scene, Thinning
from rtdecode.decoding.offline import Decoded
from rtdecode.decoding.true_time import Slots, event_marks, fault_marks
from rtdecode.model.model import Model
from rtdecode.recordings.operator_log import MARKED_BY_HAND
from rtdecode.recordings.recording import Recording
from rtdecode.recordings.task_log import holds_task, point_targets
from rtdecode.training.labels.cues import with_state_tracks
from rtdecode.training.offline import decode


def review(model: Model, recording: Recording, progress: Progress = no_progress) -> Review:
    """The frames are those of `decode`."""
    return review_and_decode(model, recording, progress)[0]


def review_and_decode(
    model: Model, recording: Recording, progress: Progress = no_progress
) -> tuple[Review, Decoded]:
    """Both from one pass."""
    keeper = _Keeper(model)
    decoded = decode(model, recording, progress, keeper)
    hop = model.features.hop_seconds
    slots = Slots.of(recording, decoded.rows, hop)
    marks = [*fault_marks(slots, decoded.status, hop), *event_marks(recording)]
    scene, shown = (
        Scene.of(model, recording.name, recording.simulated, recording.up),
        model.target_spec,
    )
    if scene.is_steered and holds_task(recording):
        scene = replace(scene, shows_target=True)
        shown = TargetSpec(point_targets("target", len(model.coordinates)))
    by_hand = {name: why for name, why in recording.left_out.items() if why == MARKED_BY_HAND}
    by_hand |= {name: MARKED_BY_HAND for each in recording.controls for name in each.marked or ()}
    faults = {
        frame: {
            name: by_hand.get(name, why) if why == FAULTS[NOT_FINITE] else why
            for name, why in found.items()
        }
        for frame, found in keeper.faults.items()
    }
    reviewed = Review(
        scene,
        decoded.time,
        decoded.position,
        decoded.status,
        decoded.confidence,
        with_state_tracks(recording, model.states[1:]).positions_if_known(shown, decoded.rows),
        np.concatenate(keeper.ecog),
        decoded.rows // keeper.thinned.stride + 1,
        np.array(keeper.bins),
        model.features.hops_per_bin,
        faults,
        keeper.reasons,
        np.array(keeper.drift),
        decoded.notes,
        slots,
        tuple(sorted(marks, key=lambda mark: mark.seconds)),
        decoded.state,
        decoded.presses,
        decoded.evidence,
    )
    return reviewed, decoded


class _Keeper:
    """Keeps thinned ECoG, each of the tensor's bins once, the faults, reasons and drift."""

    def __init__(self, model: Model) -> None:
        self.thinned = Thinning(model.rate)
        self.ecog: list[Array] = []
        self.bins = [np.zeros(model.tensor_shape[:2], np.float16)] * model.features.n_bins
        self.faults: dict[int, dict[str, str]] = {}
        self.reasons: dict[int, str] = {}
        self.drift: list[float] = []
        self._hops_per_bin = model.features.hops_per_bin
        self._n_frames = 0

    def see_samples(self, samples: Array) -> None:
        self.ecog.append(self.thinned(samples))

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        if frame.reason:
            self.reasons[self._n_frames] = frame.reason
        if faults := decoder.faults:
            self.faults[self._n_frames] = faults
        self.drift.append(decoder.drift)
        self._n_frames += 1
        if self._n_frames % self._hops_per_bin == 0:
            self.bins.append(decoder.tensor[..., -1].astype(np.float16))
