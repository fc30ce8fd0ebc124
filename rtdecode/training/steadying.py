"""Choosing how firmly the output stage steadies the pose.

A good decoder's noise is far smaller than its movements, and can be smoothed away at no cost. A
weak decoder's is not, and steadying all of that would only delay the pose.
"""

import math
from dataclasses import replace

from rtdecode._core.arrays import Array
from rtdecode._core.scores import mean_r
from rtdecode.decoding.output import OutputStage
from rtdecode.model.heads import PoseHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.training.examples import Examples

_MULTIPLES = (1.7, 1.2, 0.85, 0.6, 0.4, 0.25)  # of the decoder's error at its best
_MOST_LOSS = 0.006  # in mean r
_MOST_ROWS = 12_000


def with_steadying(mapping: Mapping, held_out: Array, examples: Examples) -> Mapping:
    """The firmest that costs the cross-validated poses, `held_out`, next to nothing."""
    poses, recorded = held_out[-_MOST_ROWS:], examples.Y[-_MOST_ROWS:]
    policy = replace(OutputPolicy.unlimited(), steadiness=1.0)
    least_error = math.exp(min(mapping.error_model.bounds[0], 0) / 2)
    head = mapping.head(PoseHead)
    for multiple in _MULTIPLES:
        steadied = mapping.with_head(replace(head, steady_within=multiple * least_error))
        emitted = OutputStage.of(steadied, policy, examples.settings.bin_seconds).follow(poses)
        if mean_r(emitted, recorded) >= mean_r(poses, recorded) - _MOST_LOSS:
            return steadied
    return mapping.with_head(replace(head, steady_within=0.0))
