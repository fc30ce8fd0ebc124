"""Between a running model and its stored form, which has a class of the same name for each part."""

from typing import Any

import msgspec
import numpy as np

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.targets import Target, TargetSpec
from rtdecode.features.design import Bands, FilterDesign
from rtdecode.features.settings import FeatureSettings
from rtdecode.kernels.blocks import BlockKernel
from rtdecode.kernels.chordal import ChordalKernel
from rtdecode.kernels.flat import ExponentialKernel, GaussianKernel, LinearKernel
from rtdecode.kernels.skl import SklKernel
from rtdecode.model import schema
from rtdecode.model.alignment import Alignment
from rtdecode.model.experience import Experience
from rtdecode.model.gate import Gate, GateEffect
from rtdecode.model.mapping import ErrorModel, Importance, Mapping
from rtdecode.model.model import Model
from rtdecode.model.movement import Bone, Movement
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.model.provenance import Provenance, Revision
from rtdecode.model.recipe import Montage, Recipe
from rtdecode.model.steering import Steering
from rtdecode.predictors.base import Predictor, Sum
from rtdecode.predictors.dynamics import Dynamics
from rtdecode.predictors.expansion import KernelExpansion
from rtdecode.predictors.linear import FactoredMap, LinearMap
from rtdecode.predictors.projection import ProjectedExpansion, Projection
from rtdecode.predictors.scaling import Scaled, Scaler
from rtdecode.quality.drift import DriftModel
from rtdecode.quality.factor_model import FactorModel
from rtdecode.quality.imputation import Imputer
from rtdecode.quality.levels import LevelModel
from rtdecode.quality.novelty import NoveltyDetector
from rtdecode.quality.rig import RigModel
from rtdecode.quality.settings import ChannelChecks, ClockChecks, Hysteresis, RigChecks
from rtdecode.quality.spectra import SpectraModel
from rtdecode.quality.wiring import WiringModel

RUNNING_CLASSES: tuple[type, ...] = (
    *(LinearKernel, GaussianKernel, ExponentialKernel, ChordalKernel, SklKernel, BlockKernel),
    *(LinearMap, FactoredMap, KernelExpansion, Projection, ProjectedExpansion, Sum, Scaler, Scaled),
    *(Montage, FeatureSettings, FilterDesign, ChannelChecks, ClockChecks, Recipe, Alignment),
    *(Target, TargetSpec, GateEffect, Gate, Imputer, NoveltyDetector, ErrorModel, Importance),
    *(RigChecks, Hysteresis, FactorModel, WiringModel, LevelModel, SpectraModel, RigModel),
    *(Bands, DriftModel, Dynamics, Bone, Movement, Mapping, OutputPolicy, Provenance, Model),
    *(Experience, Revision, Steering),
)
_STORED = {running: getattr(schema, running.__name__) for running in RUNNING_CLASSES}
_RUNNING = {stored: running for running, stored in _STORED.items()}


def to_stored(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Each array goes into `arrays`, under a file name that takes its place in the result."""
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return f"{name}.npy"
    if isinstance(value, tuple | list):
        return tuple(to_stored(item, f"{name}/{i}", arrays) for i, item in enumerate(value))
    if stored := _STORED.get(type(value)):
        names = stored.__struct_fields__
        return stored(**{n: to_stored(getattr(value, n), f"{name}/{n}", arrays) for n in names})
    if isinstance(value, Predictor):
        raise InputError(
            "This model holds a scikit-learn regressor, which a model file cannot store. Train one "
            "of rtdecode's own methods to save it."
        )
    return value.item() if isinstance(value, np.generic) else value


def to_running(value: Any) -> Any:
    """Each class checks its arrays as it is made."""
    if isinstance(value, tuple):
        return tuple(map(to_running, value))
    if isinstance(value, schema.Part):
        parts = msgspec.structs.asdict(value)
        return _RUNNING[type(value)](**{name: to_running(part) for name, part in parts.items()})
    return value
