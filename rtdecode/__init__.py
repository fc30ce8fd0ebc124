"""Real-time decoding of movement from ECoG, with kernel tensor partial least squares.

Names are imported when they are first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtdecode.decoder import Decoder as Decoder
    from rtdecode.errors import RtdecodeError as RtdecodeError
    from rtdecode.evaluation.comparison import compare as compare
    from rtdecode.evaluation.scoring import evaluate as evaluate
    from rtdecode.features.settings import FeatureSettings as FeatureSettings
    from rtdecode.frame import Frame as Frame
    from rtdecode.frame import Status as Status
    from rtdecode.model import Model as Model
    from rtdecode.model_file import load_model as load_model
    from rtdecode.model_file import save_model as save_model
    from rtdecode.offline import decode as decode
    from rtdecode.recordings.arrays import recording_from_arrays as recording_from_arrays
    from rtdecode.recordings.reading import read_recording as read_recording
    from rtdecode.recordings.recording import Recording as Recording
    from rtdecode.regression.auto import AutoKTPLS as AutoKTPLS
    from rtdecode.regression.glm.estimator import TensorGLM as TensorGLM
    from rtdecode.regression.hopls import HOPLS as HOPLS
    from rtdecode.regression.ktpls import KTPLS as KTPLS
    from rtdecode.simulator import Simulation as Simulation
    from rtdecode.training.trainer import train as train

_MODULES = {
    "AutoKTPLS": "regression.auto",
    "Decoder": "decoder",
    "FeatureSettings": "features.settings",
    "Frame": "frame",
    "HOPLS": "regression.hopls",
    "KTPLS": "regression.ktpls",
    "Model": "model",
    "Recording": "recordings.recording",
    "RtdecodeError": "errors",
    "Simulation": "simulator",
    "Status": "frame",
    "TensorGLM": "regression.glm.estimator",
    "compare": "evaluation.comparison",
    "decode": "offline",
    "evaluate": "evaluation.scoring",
    "load_model": "model_file",
    "read_recording": "recordings.reading",
    "recording_from_arrays": "recordings.arrays",
    "save_model": "model_file",
    "train": "training.trainer",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rtdecode' has no attribute {name!r}")
    return getattr(import_module(f"rtdecode.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
