"""The predictors that the compiled hop cannot run: a network, or a kernel on the whole tensor."""

from rtdecode._core.errors import ModelError
from rtdecode.decoding.back_stages import BackStages, predictors_in_use
from rtdecode.decoding.front_end import FrontEnd
from rtdecode.model.model import Model
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.layout import is_flat, output_slices
from rtdecode.predictors.network import Network, State
from rtdecode.predictors.scaling import Scaled

_MOST_OF_A_HOP = 0.5


class PythonPredictors:
    """Hands their outputs to the hop.

    A network was trained on one step for each time bin, and there are several hops in a bin. So it
    has a state for each of those hops, and each state goes on once a bin.
    """

    def __init__(self, model: Model, back: BackStages, earlier: "PythonPredictors | None") -> None:
        predictors, self._back = predictors_in_use(model), back
        self._outputs = {
            predictor: back.readout.intercept[outputs]
            for predictor, outputs in zip(predictors, output_slices(predictors), strict=True)
            if not is_flat(predictor)
        }
        self._hops_per_bin = model.features.hops_per_bin
        self._states: dict[tuple[Predictor, int], State] = {}
        if earlier:
            self._states = {k: v for k, v in earlier._states.items() if k[0] in self._outputs}

    def predict(self, front_end: FrontEnd) -> None:
        """From the newest tensor, which has passed the checks."""
        if not self._back.now.was_ok:
            self._states.clear()
        tensor, phase = front_end.tensor, front_end.stages.ring.now.hops % self._hops_per_bin
        for predictor, outputs in self._outputs.items():
            if isinstance(predictor, Network):
                key = predictor, phase
                outputs[:], self._states[key] = predictor.step(tensor, self._states.get(key))
            else:
                outputs[:] = predictor.predict_one(tensor)


def require_runnable(model: Model) -> None:
    """Any network must repeat its stored examples, and leave half of a hop for the rest."""
    seconds = sum(map(_network_seconds, predictors_in_use(model)))
    if seconds > (most := _MOST_OF_A_HOP * model.features.hop_seconds):
        raise ModelError(
            f"A step of this model's network takes {1000 * seconds:.1f} ms on this computer, and "
            f"a hop leaves it {1000 * most:g} ms. Use a smaller one, or a longer hop."
        )


def _network_seconds(predictor: Predictor) -> float:
    match predictor:
        case Sum():
            return sum(map(_network_seconds, predictor.members))
        case Scaled():
            return _network_seconds(predictor.inner)
    return predictor.step_seconds if isinstance(predictor, Network) else 0.0
