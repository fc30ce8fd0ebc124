"""From format 1 to format 2. Checks and limits that it lacked are derived from what it stored.

The fields are in the order in which format 2 had them, because a model's identity depends on that.
"""

import math

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.plain import Json


def from_format_1(old: Json, arrays: dict[str, Array]) -> Json:
    if old["unit"] != "microvolts":
        raise ValueError("the channels are not in microvolts")
    alignment, training, gate = dict(old["calibration"]), dict(old["training"]), old["gate"]
    imputer, n_unnamed = alignment.pop("stand_ins"), training.pop("unnamed_channels")
    spectra = _spectra(imputer, training["seconds"], arrays)
    alignment["rig"] = {"wiring": None, "levels": None, "spectra": spectra}
    return {
        "recipe": {
            "montage": {"channels": old["channels"], "rate": old["rate"], "n_unnamed": n_unnamed},
            "features": old["features"] | {"blocks": ["power"]},
            "filters": _filters(old["features"], len(old["channels"]), old["rate"]),
            "channel_checks": _CHANNEL_CHECKS,
            "clock_checks": _CLOCK_CHECKS,
            "rig_checks": _RIG_CHECKS,
            "hysteresis": {
                "clears_below": 0.8,
                "shortest_wait_seconds": 0.2,
                "longest_wait_seconds": 3.0,
            },
        },
        "alignment": alignment,
        "mapping": {
            "target_spec": old["goal"],
            "predictor": _predictor(old["predictor"], arrays),
            "dynamics": None,
            "drift": _drift(old, arrays),
            "gate": gate and gate | {"log_odds": _predictor(gate["log_odds"], arrays)},
            "imputer": imputer,
            "novelty": old["familiarity"] | {"pattern_margin": 2.0},
            "error_model": old["error_model"]
            | {"recent_seconds": 0.25, "floor": 0.01, "is_relative": True},
            "importance": old["usage"],
            "mean_pose": old["mean_pose"],
            "pose_range": old["pose_range"],
            "movement": _movement(old["goal"]["targets"], old["pose_range"], arrays),
            "steady_within": _steadying(old, training["cv_r"], arrays),
            "steering": None,
        },
        "output": {
            "workspace_margin": 0.1,
            "speed_factor": 1.1,
            "max_speed": None,
            "keep_bones": True,
            "steadiness": 1.0,
            "smoothing_seconds": old["smoothing_seconds"],
            "gate": gate is not None,
            "gate_opens_above": 0.0,
            "gate_shuts_below": -1.0,
        },
        "training": training | {"history": []},
        "experience": None,
        "electrodes": {},
        "up": "",
    }


def _filters(features: Json, n_channels: int, rate: float) -> Json:
    FeatureSettings(**features)  # refuses sizes that would take long to work through
    low, high, n_bands = features["low_hz"], features["high_hz"], features["n_bands"]
    centres = np.geomspace(low, min(high, 0.4 * rate), n_bands)
    spacing = math.log(centres[-1] / low) / max(n_bands - 1, 1)
    decimation = max(1, int(rate / max(1000, 6 * high)))
    top = min(1.5 * high, rate / decimation / 2 - 2)
    notches = {k * hz for hz in features["mains_hz"] for k in range(1, int(top / hz) + 1)}
    return {
        "decimation": decimation,
        "anti_alias_order": 8,
        "anti_alias_cutoff": 0.25,
        "notches_hz": sorted(notches),
        "notch_width_hz": 2.0,
        "reference": features["reference"] if n_channels >= 4 else "none",
        "centres_hz": centres.tolist(),
        "half_widths_hz": (centres * min(max(spacing, 0.1), 0.7) / 2).tolist(),
        "settle_seconds": 0.24,
        "low_power": _NO_BANDS,
        "high_power": _NO_BANDS,
        "potential_delays_seconds": [],
        "drift_seconds": 20.0,
    }


def _spectra(imputer: Json, seconds: float, arrays: dict[str, Array]) -> Json:
    """The imputer is a factor model of the same features, so its strongest factors can serve.

    The limits cannot be measured, and are wider for a short training and for few features.
    """
    noise = arrays[imputer["noise"]].astype(np.float64)
    loadings = arrays[imputer["loadings"]].astype(np.float64).reshape(-1, noise.size)
    strong, weak = np.split(loadings, [max(1, len(loadings) // 8)])
    caution = 1 + 30 / max(seconds, 1)
    derived = {
        "mean": np.zeros(noise.size),
        "loadings": strong,
        "noise": noise.ravel() + np.square(weak).sum(axis=0),
        "channel_limits": np.full(noise.shape[-1], caution * (10 + 100 / noise.size)),
    }
    arrays |= {f"spectra/{name}": array for name, array in derived.items()}
    return {
        "features": {name: f"spectra/{name}" for name in ("mean", "loadings", "noise")},
        "channel_limits": "spectra/channel_limits",
        "distance_limit": caution * (3 + 100 / noise.size),
        "n_signed": 0,
    }


def _movement(targets: list[Json], pose_range: str, arrays: dict[str, Array]) -> Json:
    """No speeds were stored. A brisk movement crosses its whole range in 0.4 s."""
    starts = np.cumsum([0] + [3 if target["is_marker"] else 1 for target in targets])[:-1]
    squares = np.add.reduceat(np.square(np.ptp(arrays[pose_range], axis=0)), starts)
    arrays["top_speeds"] = np.sqrt(squares) / 0.4
    return {"top_speeds": "top_speeds", "bones": [], "is_measured": False}


def _steadying(old: Json, cv_r: float, arrays: dict[str, Array]) -> float:
    """It cannot be cross-validated, and a weak decoder has small movements, which must pass."""
    least_error = math.exp(min(float(arrays[old["error_model"]["bounds"]][0]), 0) / 2)
    return min(1.7 * least_error, 0.4 * cv_r**2)


def _drift(old: Json, arrays: dict[str, Array]) -> Json:
    """The features' mean during movement was not stored, so their mean overall stands in for it."""
    shape, scaler = arrays[old["calibration"]["centre"]].shape, old["predictor"].get("scaler")
    arrays["moving_mean"] = arrays[scaler["mean"]].reshape(shape) if scaler else np.zeros(shape)
    usual_error = math.exp(min(float(arrays[old["error_model"]["bounds"]].mean()), 0))
    return {
        "moving_mean": "moving_mean",
        "least_movement": min(max(3 * usual_error, 0.03), 0.25),
        "movement_seconds": 3.0,
        "independent_seconds": 1.0,
        "lasting_share": 0.01,
        "memory_seconds": 300.0,
        "error_per_drift": 0.75,
        "earlier_drift": 0.0,
        "learned_live": False,
    }


def _predictor(old: Json, arrays: dict[str, Array]) -> Json:
    match old["kind"]:
        case "scaled":
            scaler = dict(old["scaler"])
            name, curvature = scaler["mean"] + ".curvature", 0.125 if scaler.pop("bent") else 0.0
            arrays[name] = np.full(arrays[scaler["mean"]].shape, curvature, np.float32)
            scaler |= {"clip": 4.0, "curvature": name}
            return old | {"scaler": scaler, "inner": _predictor(old["inner"], arrays)}
        case "sum":
            return old | {"members": [_predictor(member, arrays) for member in old["members"]]}
        case "focused":
            return {
                "kind": "projected expansion",
                "projection": old["focus"],
                "expansion": old["expansion"],
            }
    return old


_NO_BANDS: Json = {"centres_hz": [], "half_widths_hz": [], "notches_hz": []}
_CHANNEL_CHECKS = {
    "flat_seconds": 0.01,
    "flat_samples": 8,
    "still_share": 1e-4,
    "common_jump_share": 0.25,
    "common_jump_allowance": 3.0,
    "least_channels_to_compare": 4,
    "most_masked": 0.25,
    "most_lost_importance": 0.08,
}
_CLOCK_CHECKS = {
    "rate_tolerance": 0.02,
    "rate_span_seconds": 0.5,
    "rate_spans": 6,
    "smallest_gap_seconds": 0.01,
    "jitter_margin": 1.2,
    "largest_jitter_seconds": 0.12,
    "jitter_memory_seconds": 30.0,
    "confirm_seconds": 0.3,
    "step_back_seconds": 0.2,
    "longest_rewind_seconds": 10.0,
}
_RIG_CHECKS = {
    "block_seconds": 0.24,
    "window_blocks": 4,
    "follows_mains": True,
    "repeat_memory_seconds": 5.0,
    "largest_gain_change": 3.0,
    "largest_common_gain_change": 1.7,
    "most_suspects": 0.125,
}
