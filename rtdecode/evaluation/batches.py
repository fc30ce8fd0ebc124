"""Decoding with a predictor that is far quicker on many tensors at once than on each alone.

A kernel on the whole tensor reads all its stored points for each call, and a scikit-learn regressor
checks its input. But the tensors cannot simply be computed first, because alignment follows the
decoded pose. It looks at that once in each block of hops. So the recording is decoded twice. The
first pass predicts those poses at once, and the others later in batches. The second looks every
pose up by its tensor, and predicts any that it does not find, so its frames are those of `decode`
up to rounding.
"""

from dataclasses import replace

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode._core.progress import Progress, part
from rtdecode.decoding.decoder import Decoder
from rtdecode.decoding.front_stages import JUDGE
from rtdecode.decoding.offline import Decoded, run_decoder
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor
from rtdecode.recordings.recording import Recording

_VALUES_IN_A_BATCH = 2**23


def decode_in_batches(model: Model, recording: Recording, progress: Progress) -> Decoded:
    """As `decode` with `ignore_controls`."""

    def using(predictor: Predictor) -> Model:
        head = replace(model.mapping.heads[0], predictor=predictor)
        return replace(model, mapping=model.mapping.with_head(head), experience=None)

    first_pass = _FirstPass(model)
    run_decoder(
        Decoder(using(first_pass)),
        recording,
        part(progress, 0, 2),
        first_pass,
        ignore_controls=True,
    )
    first_pass.predict_waiting()
    second_pass = _Remembering(model.mapping.predictor, first_pass.poses)
    return run_decoder(
        Decoder(using(second_pass)), recording, part(progress, 1, 2), ignore_controls=True
    )


class _Remembering(Predictor):
    """`poses` are those that are known, by the hash of their tensor."""

    def __init__(self, inner: Predictor, poses: dict[int, Array]) -> None:
        self._inner, self.poses = inner, poses

    @property
    def shape(self) -> tuple[int, ...]:
        return self._inner.shape

    @property
    def n_outputs(self) -> int:
        return self._inner.n_outputs

    def _predict(self, X: Array) -> Array:
        return self._inner.predict(X)

    def _predict_one(self, x: Array) -> Array:
        if (key := _hash(x)) not in self.poses:
            self.poses[key] = self._inner.predict_one(x)
        return self.poses[key].copy()


class _FirstPass(_Remembering):
    """Repeats its last pose until a block is judged. It watches the frames to count hops."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.mapping.predictor, {})
        self._block_hops = model.features.hops_in(model.recipe.rig_checks.block_seconds)
        self._judged_at = JUDGE * model.recipe.rig_checks.hops_between_steps
        self._hop, self._pose = 1, model.mapping.mean_pose
        self._waiting: list[Array] = []

    def see_samples(self, samples: Array) -> None:
        pass

    def see_frame(self, decoder: Decoder, frame: Frame) -> None:
        self._hop += 1

    def _predict_one(self, x: Array) -> Array:
        if (self._hop - self._judged_at) % self._block_hops == 0:
            self._pose = super()._predict_one(x)
        else:
            self._waiting.append(x.copy(order="K"))
            if len(self._waiting) * x.size >= _VALUES_IN_A_BATCH:
                self.predict_waiting()
        return self._pose.copy()

    def predict_waiting(self) -> None:
        if self._waiting:
            with threadpool_limits(cpu_count()):  # decoding keeps to one thread otherwise
                poses = self.predict(np.stack(self._waiting)).astype(np.float64)
            self.poses.update(zip(map(_hash, self._waiting), poses, strict=True))
            self._waiting = []


def _hash(tensor: Array) -> int:
    return hash(tensor.tobytes(order="F"))
