"""From format 2 to format 3, for models and for the changes to them that recordings hold."""

import re
from typing import Any

import numpy as np

from rtdecode._core.arrays import Array
from rtdecode.model.plain import Json, identity_of, to_plain

# Where the arrays of a mapping have moved to.
_MOVED = {
    "predictor": "heads/0/predictor",
    "dynamics": "heads/0/dynamics",
    "steering": "heads/0",
    "gate/log_odds": "heads/1/predictor",
}

_POSE = {"closing_seconds": 0.11, "slowest_seconds": 2.0, "bone_tolerance": 1e-3, "can_refit": True}
_CURSOR = {
    "wakes_above": 0.4,
    "longest_intent": 1.3,
    "slows_below_quality": 0.8,
    "settling_seconds": 1.0,
    "largest_offset": 0.45,
    "fast_intent": 1.0,
    "fast_weight": 0.25,
    "assisted_speed": 0.5,
    "slowing_distance": 0.3,
}
_DRIFT = {
    "earlier_shift": None,
    "least_seconds": 10.0,
    "quarantine_seconds": 2.0,
    "blocks_between_shifts": 8,
    "news_between_shifts": 0.03,
    "own_share": 2 / 3,
    "flattening_drift": 0.35,
}
_FILTERS = {
    "restarting_gain_change": 0.1,
    "mains": {
        "harmonics": [1, 3],
        "least_share": 0.1,
        "least_coherence": 0.9,
        "memory_seconds": 1.0,
        "patience_seconds": 5.0,
    },
}
_RIG_CHECKS = {
    "hops_between_steps": 0,
    "gain_tracking": {
        "memory_windows": 128,
        "lasting_share": 0.15,
        "least_common_change": 0.06,
        "reweightings": 12,
        "unchanged_sigmas": 2.5,
        "mostly_unchanged": 0.45,
    },
}


def from_format_2(old: Json, arrays: dict[str, Array]) -> Json:
    """The limits of the checks that were replaced by the one on harm are dropped."""
    recipe, experience = _without(old["recipe"], "hysteresis"), old["experience"]
    recipe["channel_checks"] = _without(
        recipe["channel_checks"], "least_channels_to_compare", "most_lost_importance"
    )
    recipe["filters"] = recipe["filters"] | _FILTERS
    recipe["rig_checks"] = (
        _without(recipe["rig_checks"], "largest_common_gain_change", "most_suspects") | _RIG_CHECKS
    )
    alignment, rig = _without(old["alignment"], "level_limit"), old["alignment"]["rig"]
    alignment["rig"] = rig | {
        "wiring": rig["wiring"] and _without(rig["wiring"], "largest_mismatch"),
        "spectra": rig["spectra"] and _without(rig["spectra"], "channel_limits", "distance_limit"),
    }
    return old | {
        "recipe": recipe,
        "alignment": alignment,
        "mapping": _mapping(old["mapping"], arrays),
        "training": _training(old["training"]),
        "experience": experience and _experience(experience, old["mapping"]["predictor"], arrays),
    }


def changes_from_format_2(part: Json, arrays: dict[str, Array], is_whole_model: bool) -> Json:
    return (from_format_2 if is_whole_model else _mapping)(part, arrays)


def place_in_format_3(place: str) -> str:
    """Changes name the arrays that have stayed the same by their places in the model before."""
    pattern = f"^(part/(?:mapping/)?)({'|'.join(_MOVED)})/"
    return re.sub(pattern, lambda found: f"{found[1]}{_MOVED[found[2]]}/", place)


def identity_in_format_2(model: Json, arrays: dict[str, Array]) -> str:
    """The `model_id` that the recordings of that release hold."""

    def with_arrays(plain: Any) -> Any:
        if isinstance(plain, dict):
            return {name: with_arrays(value) for name, value in plain.items()}
        if isinstance(plain, list):
            return list(map(with_arrays, plain))
        return arrays.get(plain, plain)

    own: dict[str, Array] = {}
    parts = with_arrays([model["recipe"], model["alignment"], model["mapping"]])
    return identity_of(to_plain(parts, "model", own), own)


def _without(old: Json, *names: str) -> Json:
    return {name: value for name, value in old.items() if name not in names}


def _mapping(old: Json, arrays: dict[str, Array]) -> Json:
    new = _without(old, "novelty")
    predictor, dynamics, gate, steady_within, steering = (
        new.pop(name) for name in ("predictor", "dynamics", "gate", "steady_within", "steering")
    )
    if steering:
        heads = [{"kind": "cursor", "predictor": predictor} | steering | _CURSOR]
    else:
        pose = {"dynamics": _dynamics(dynamics), "steady_within": steady_within}
        heads = [{"kind": "pose", "predictor": predictor} | pose | _POSE]
    if gate:
        own = {name: gate[name] for name in ("least_speed", "effect")}
        heads.append({"kind": "gate", "predictor": gate["log_odds"]} | own)
    drift = old["drift"] and old["drift"] | _DRIFT
    return new | {
        "heads": heads,
        "drift": drift,
        "ignored": [],
        "imputer": _imputer(old["imputer"], arrays),
    }


def _imputer(old: Json, arrays: dict[str, Array]) -> Json:
    """It had a bin's shape, and a mean of 0."""
    noise = arrays[old["noise"]] = arrays[old["noise"]].ravel()
    arrays[old["loadings"]] = arrays[old["loadings"]].reshape(-1, len(noise))
    arrays["imputer's mean"] = np.zeros_like(noise)
    return old | {"mean": "imputer's mean"}


def _experience(old: Json, predictor: Json, arrays: dict[str, Array]) -> Json:
    """Updates mixed their predictor with training's, and now refit the whole of it."""
    while "members" in predictor:
        predictor = predictor["members"][-1]
    is_curved = "scaler" not in predictor or bool(arrays[predictor["scaler"]["curvature"]].any())
    return _without(old, "trained_share", "dynamics") | {"is_curved": is_curved, "states": None}


def _training(old: Json) -> Json:
    """A bad channel was stored in words, as "ch3 (noisy)"."""
    new = dict(old)
    parts = (entry.removesuffix(")").rpartition(" (") for entry in new.pop("bad_channels"))
    return new | {
        "channel_faults": {name: why for name, _, why in parts},
        "identities": [],
        "failed_test": False,
        "subjects": [],
        "recorded_on": [],
    }


def _dynamics(old: Json | None) -> Json | None:
    return old and old | {"restart_seconds": 2.0}
