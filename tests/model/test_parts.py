"""What a part's declaration makes it check."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pytest

import rtdecode
from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode._core.parts import Longest, Part, Range, Shape
from rtdecode.model.heads import CursorHead, GateHead, PoseHead
from support import changed


@dataclass(frozen=True)
class Inner(Part):
    flat: Annotated[Array, Shape("2 * channels"), Range(0, 1)]
    own: Annotated[Array, Shape("rows"), Longest(5)]


@dataclass(frozen=True)
class Outer(Part):
    table: Annotated[Array, Shape("rows", "channels")]
    inner: Inner | None


def test_shared_sizes_hold_across_parts_and_others_within_one():
    inner = Inner(np.ones(6), np.ones(5))
    assert Outer(np.ones((4, 3)), inner).inner is inner
    assert Outer(np.ones((4, 9)), None).inner is None
    with pytest.raises(InputError, match="`flat` has an axis of 6, and needs 8"):
        Outer(np.ones((3, 4)), inner)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flat": np.ones((2, 3))}, r"`flat` has the shape \(2, 3\)"),
        ({"flat": np.ones(6, int)}, "wrong type, int64"),
        ({"flat": np.array([0, np.nan])}, "NaN"),
        ({"flat": np.array([0, 1.5])}, "`flat` is 1.5. Use a value from 0 to 1"),
        ({"own": np.ones(6)}, "`own` cannot have the shape"),
        ({"own": np.ones(0)}, "`own` cannot have the shape"),
        ({"own": [1.0]}, "of the type list"),
    ],
)
def test_an_array_is_checked(change, message):
    with pytest.raises(InputError, match=message):
        replace(Inner(np.ones(6), np.ones(5)), **change)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rtdecode.FeatureSettings(n_bands=2.5), "`n_bands` is 2.5. Give a whole number"),
        (lambda: rtdecode.FeatureSettings(low_hz="ten"), "`low_hz` is 'ten'. Give a number"),
        (lambda: rtdecode.FeatureSettings(reference="car"), "one of median, mean, none"),
        (lambda: rtdecode.OutputPolicy(gate="off"), "Give True or False"),
        (lambda: rtdecode.OutputPolicy(steadiness=None), "`steadiness` is None"),
        (lambda: rtdecode.OutputPolicy(gate_opens_above=np.nan), "`gate_opens_above` is nan"),
    ],
)
def test_a_setting_is_checked(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_model_finds_and_replaces_its_heads(model):
    mapping, cursor = model.mapping, rtdecode.ReachTask(model.channels, model.rate).model.mapping
    assert (mapping.find(GateHead), cursor.find(PoseHead)) == (None, None)
    assert mapping.with_head(head := PoseHead(mapping.predictor)).head(PoseHead) is head
    for heads in [(), mapping.heads * 2]:
        with pytest.raises(InputError, match="cannot have the heads"):
            changed(model, "mapping", heads=heads)
    with pytest.raises(InputError, match="'coordinates' is 12 in the TargetSpec, and 3 in"):
        changed(model, "mapping", heads=(cursor.head(CursorHead),))
