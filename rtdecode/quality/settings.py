"""The thresholds of the checks. A model stores them, so that it decodes as it did when trained."""

import math
from dataclasses import dataclass

JUMP_MARGIN = 8.0  # times the step between samples that nine hops in ten stay below
LEAST_LEVEL_LIMIT = math.log(16)  # fourfold in amplitude
PLAUSIBLE_JUMP = (0.1, 20_000.0)  # µV


@dataclass(frozen=True)
class ChannelChecks:
    """When a channel is masked, and when too many are.

    Attributes
    ----------
    flat_seconds, flat_samples : float, int
        A channel is flat once it has been still for both. A coarsely digitised signal repeats a
        value a few times by chance.
    still_share : float
        A step below this share of the channel's jump limit counts as still.
    common_jump_share, common_jump_allowance : float
        If over this share of the channels jump at once, their limits are multiplied by the
        allowance, because the reference removes most of such a jump.
    least_channels_to_compare : int
        With fewer sound channels, none is judged against the level of the others.
    most_masked : float
        Over this share of the usable channels, it is an artefact and not a few bad channels.
    most_lost_importance : float
        The most importance that masked channels may add up to. It costs about half as much in r.
    """

    flat_seconds: float = 0.01
    flat_samples: int = 8
    still_share: float = 1e-4
    common_jump_share: float = 0.25
    common_jump_allowance: float = 3.0
    least_channels_to_compare: int = 4
    most_masked: float = 0.25
    most_lost_importance: float = 0.12


@dataclass(frozen=True)
class ClockChecks:
    """When timestamps show lost samples, a step of the clock, or a wrong rate.

    Attributes
    ----------
    rate_tolerance : float
        The share by which a clock may run fast or slow.
    rate_span_seconds, rate_spans : float, int
        The rate is refused once it has been wrong in this many spans in a row.
    smallest_gap_seconds : float
        Timestamps later than this, plus the allowance for jitter, are a suspected gap.
    jitter_margin, largest_jitter_seconds, jitter_memory_seconds : float
        That allowance is the margin times the recent jitter, up to the largest.
    confirm_seconds : float
        A suspected gap is certain once the timestamps have stayed late for this long.
    step_back_seconds : float
        Timestamps that are earlier than this mean that the clock was set back.
    longest_rewind_seconds : float
        After a step back of up to this, no frame is ok until time has caught up. A longer step
        is a new clock.
    """

    rate_tolerance: float = 0.02
    rate_span_seconds: float = 0.5
    rate_spans: int = 6
    smallest_gap_seconds: float = 0.01
    jitter_margin: float = 1.2
    largest_jitter_seconds: float = 0.12
    jitter_memory_seconds: float = 30.0
    confirm_seconds: float = 0.3
    step_back_seconds: float = 0.2
    longest_rewind_seconds: float = 10.0


@dataclass(frozen=True)
class Hysteresis:
    """When a check that has failed passes again.

    Attributes
    ----------
    clears_below : float
        The share of its limit that a score must fall back to.
    shortest_wait_seconds, longest_wait_seconds : float
        It must stay there for as long as the check had failed, within these bounds. The wait
        is longer if the check has failed again and again.
    """

    clears_below: float = 0.8
    shortest_wait_seconds: float = 0.2
    longest_wait_seconds: float = 3.0


@dataclass(frozen=True)
class RigChecks:
    """The checks on gain, wiring, spectra and repeats, whose limits are mostly learned in training.

    Attributes
    ----------
    block_seconds, window_blocks : float, int
        The checks run once a block, on a window of this many blocks.
    follows_mains : bool
        Whether the notches move to the frequency of a strong hum.
    repeat_memory_seconds : float
        How far back samples are compared to find a repeated buffer; 0 turns that off.
    largest_gain_change, largest_common_gain_change : float
        The factors up to which a channel's gain, and that of all channels together, is corrected.
    most_suspects : float
        If up to this share of the channels explain an alarm, they are masked and decoding goes on.
    """

    block_seconds: float = 0.24
    window_blocks: int = 4
    follows_mains: bool = True
    repeat_memory_seconds: float = 5.0
    largest_gain_change: float = 3.0
    largest_common_gain_change: float = 1.7
    most_suspects: float = 0.125
