"""The JSON of a model file, in the present format.

This is the stored form, and the classes of the same names elsewhere are the running form. A new
field gets a default here, with which earlier files decode as they did. Any other change needs a
new `FORMAT_VERSION`, and a step in `migrations`.

An array stands in the JSON as the name of its .npy file. Ranges are checked here, and shapes by
the running classes.
"""

from typing import Annotated, Literal, TypeAlias

import numpy as np
from msgspec import Meta, Struct, field

FORMAT_VERSION = 2

Npy: TypeAlias = np.ndarray
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e6)]
Seconds = Annotated[float, Meta(ge=1e-3, le=3600)]
Count = Annotated[int, Meta(ge=1, le=2**24)]
Frequencies = Annotated[tuple[Positive, ...], Meta(max_length=256)]
Shape = Annotated[tuple[Count, ...], Meta(min_length=1, max_length=8)]


class Part(Struct, forbid_unknown_fields=True, tag_field=None):
    """An unknown field could change the decoding, so it is refused and not skipped."""


class Variant(Part, tag_field="kind"):
    """One of several classes that can stand in the same place, told apart by "kind"."""


class LinearKernel(Variant, tag="linear kernel"):
    shape: Shape


class GaussianKernel(Variant, tag="gaussian kernel"):
    shape: Shape
    widths: Npy


class ExponentialKernel(Variant, tag="exponential kernel"):
    shape: Shape
    widths: Npy


class ChordalKernel(Variant, tag="chordal kernel"):
    shape: Shape
    widths: Npy
    rank: Count


class SklKernel(Variant, tag="skl kernel"):
    shape: Shape
    widths: Npy
    shrinkage: Share


class BlockKernel(Variant, tag="block kernel"):
    shape: Shape
    parts: "tuple[Kernel, ...]"
    multiply: bool


Kernel = LinearKernel | GaussianKernel | ExponentialKernel | ChordalKernel | SklKernel | BlockKernel


class LinearMap(Variant, tag="linear map"):
    weights: Npy
    intercept: Npy


class FactoredMap(Variant, tag="factored map"):
    weights: Npy
    intercept: Npy
    factors: tuple[Npy, ...]


class KernelExpansion(Variant, tag="kernel expansion"):
    kernel: Kernel
    points: Npy
    alpha: Npy
    intercept: Npy


class Projection(Part):
    shape: Shape
    features: Npy
    spatial: Npy
    temporal: Npy


class ProjectedExpansion(Variant, tag="projected expansion"):
    projection: Projection
    expansion: KernelExpansion


class Sum(Variant, tag="sum"):
    members: "tuple[Predictor, ...]"


class Scaler(Part):
    mean: Npy
    gain: Npy
    clip: Positive
    curvature: Npy


class Scaled(Variant, tag="scaled"):
    scaler: Scaler
    inner: "Predictor"


Predictor = LinearMap | FactoredMap | KernelExpansion | ProjectedExpansion | Sum | Scaled


class Montage(Part):
    channels: tuple[str, ...]
    rate: float
    n_unnamed: int


class FeatureSettings(Part):
    n_bands: int
    low_hz: float
    high_hz: float
    n_bins: int
    window_seconds: float
    hop_seconds: float
    reference: str
    mains_hz: tuple[float, ...]
    baseline_seconds: float
    blocks: tuple[str, ...]


class Bands(Part):
    centres_hz: Frequencies
    half_widths_hz: Frequencies
    notches_hz: Frequencies


class FilterDesign(Part):
    decimation: Count
    anti_alias_order: Annotated[int, Meta(ge=2, le=32, multiple_of=2)]
    anti_alias_cutoff: Annotated[float, Meta(gt=0, lt=0.5)]
    notches_hz: Frequencies
    notch_width_hz: Positive
    reference: Literal["median", "mean", "none"]
    centres_hz: Frequencies
    half_widths_hz: Frequencies
    settle_seconds: Annotated[float, Meta(ge=1e-3, le=10)]
    low_power: Bands
    high_power: Bands
    potential_delays_seconds: Annotated[
        tuple[Annotated[float, Meta(ge=0)], ...], Meta(max_length=16)
    ]
    drift_seconds: Annotated[float, Meta(ge=1)]


class ChannelChecks(Part):
    flat_seconds: Seconds
    flat_samples: Count
    still_share: Share
    common_jump_share: Share
    common_jump_allowance: Positive
    least_channels_to_compare: Count
    most_masked: Share
    most_lost_importance: Positive


class ClockChecks(Part):
    rate_tolerance: Share
    rate_span_seconds: Seconds
    rate_spans: Count
    smallest_gap_seconds: Seconds
    jitter_margin: Positive
    largest_jitter_seconds: Seconds
    jitter_memory_seconds: Seconds
    confirm_seconds: Seconds
    step_back_seconds: Seconds
    longest_rewind_seconds: Seconds


class RigChecks(Part):
    block_seconds: Annotated[float, Meta(ge=0.1, le=2)]
    window_blocks: Annotated[int, Meta(ge=1, le=16)]
    follows_mains: bool
    repeat_memory_seconds: Annotated[float, Meta(ge=0, le=60)]
    largest_gain_change: Positive
    largest_common_gain_change: Positive
    most_suspects: Share


class Hysteresis(Part):
    clears_below: Share
    shortest_wait_seconds: Annotated[float, Meta(ge=0, le=60)]
    longest_wait_seconds: Annotated[float, Meta(ge=0, le=60)]


class Recipe(Part):
    montage: Montage
    features: FeatureSettings
    filters: FilterDesign
    channel_checks: ChannelChecks
    clock_checks: ClockChecks
    rig_checks: RigChecks
    hysteresis: Hysteresis


class FactorModel(Part):
    mean: Npy
    loadings: Npy
    noise: Npy


class WiringModel(Part):
    correlations: Npy
    usual_mismatch: Npy
    largest_mismatch: Positive
    least_common: Npy
    bridged_above: Npy
    explained_share: Share


class LevelModel(Part):
    texture: FactorModel
    texture_limit: Positive
    state_effect: Npy
    levels: FactorModel
    channel_limits: Npy
    distance_limits: Npy
    log_gains: Npy


class SpectraModel(Part):
    features: FactorModel
    channel_limits: Npy
    distance_limit: Positive
    n_signed: Annotated[int, Meta(ge=0, le=256)]


class RigModel(Part):
    wiring: WiringModel | None
    levels: LevelModel | None
    spectra: SpectraModel | None


class Alignment(Part):
    usable: Npy
    jump_limit: Npy
    centre: Npy
    level_limit: Npy
    rig: RigModel


class Target(Part):
    name: str
    is_marker: bool
    unit: str


class TargetSpec(Part):
    targets: tuple[Target, ...]
    relative_to: str
    lead_seconds: float


class GateEffect(Part):
    jitter_without: float
    jitter_with: float
    onset_delay_seconds: float
    n_onsets: int


class Gate(Part):
    log_odds: Predictor
    least_speed: float
    effect: GateEffect


class Imputer(Part):
    loadings: Npy
    noise: Npy


class NoveltyDetector(Part):
    lowest: Npy
    highest: Npy
    largest_pattern: Positive
    pattern_margin: Annotated[float, Meta(gt=1)]


class ErrorModel(Part):
    gain: Npy
    weights: Npy
    intercept: float
    bounds: Npy
    recent_seconds: Seconds
    floor: Annotated[float, Meta(gt=0, le=1)]
    is_relative: bool


class Importance(Part):
    channels: Npy
    bands: Npy
    bins: Npy


class Bone(Part):
    first: int
    second: int
    length: Positive


class Movement(Part):
    top_speeds: Npy
    bones: Annotated[tuple[Bone, ...], Meta(max_length=4096)]
    is_measured: bool


class Dynamics(Part):
    delays_seconds: Npy
    mean: Npy
    activity: Predictor | None
    predictor: Predictor


class DriftModel(Part):
    moving_mean: Npy
    least_movement: Positive
    movement_seconds: Annotated[float, Meta(gt=0, le=60)]
    independent_seconds: Seconds
    lasting_share: Annotated[float, Meta(ge=1e-3, le=1)]
    memory_seconds: Annotated[float, Meta(ge=10)]
    error_per_drift: Positive
    earlier_drift: Annotated[float, Meta(ge=0, le=1e6)]
    learned_live: bool


class Steering(Part):
    effort: Predictor
    resting: Npy
    delay_seconds: Annotated[float, Meta(ge=0, le=10)]
    gain: Annotated[float, Meta(ge=0, le=100)]
    exponent: Annotated[float, Meta(ge=1, le=4)]
    smoothing_seconds: Annotated[float, Meta(ge=0, le=10)]
    effort_share: Share
    rest_below: Annotated[float, Meta(ge=-10, le=10)]
    waking_seconds: Seconds
    bias_seconds: Annotated[float, Meta(ge=1)]


class Mapping(Part):
    target_spec: TargetSpec
    predictor: Predictor
    dynamics: Dynamics | None
    drift: DriftModel | None
    gate: Gate | None
    imputer: Imputer
    novelty: NoveltyDetector
    error_model: ErrorModel
    importance: Importance
    mean_pose: Npy
    pose_range: Npy
    movement: Movement
    steady_within: Annotated[float, Meta(ge=0, le=1e6)]
    steering: Steering | None = None


class OutputPolicy(Part):
    workspace_margin: float | None
    speed_factor: float | None
    max_speed: float | None
    keep_bones: bool
    steadiness: float
    smoothing_seconds: float
    gate: bool
    gate_opens_above: float
    gate_shuts_below: float


class Revision(Part):
    number: Count
    kind: Literal["aligned", "learned", "learned live"]
    date: str
    recordings: tuple[str, ...]
    seconds: float
    r2_before: float | None
    r2_after: float | None
    old_weight: float | None
    notes: tuple[str, ...]


class Provenance(Part):
    method: str
    choices: tuple[str, ...]
    cv_r: float
    chance_r: float
    seconds: float
    recordings: tuple[str, ...]
    simulated: bool
    bad_channels: tuple[str, ...]
    notes: tuple[str, ...]
    fingerprints: Npy
    version: str
    date: str
    history: tuple[Revision, ...] = ()


class Experience(Part):
    bins: Npy
    newest: Npy
    poses: Npy
    weights: Npy
    trained_share: Share
    dynamics: Dynamics | None


class Model(Part):
    recipe: Recipe
    alignment: Alignment
    mapping: Mapping
    output: OutputPolicy
    training: Provenance
    experience: Experience | None = None
    electrodes: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    up: Literal["", "x", "y", "z", "-x", "-y", "-z"] = ""
