"""The thresholds of the checks. A model stores them, so that it decodes as it did when trained."""

import math
from dataclasses import dataclass
from typing import Annotated

from rtdecode._core.parts import Count, Part, Positive, Range, Seconds, Share

JUMP_MARGIN = 8.0  # times the step between samples that nine hops in ten stay below
LEAST_LEVEL_LIMIT = math.log(16)  # fourfold in amplitude
PLAUSIBLE_JUMP = (0.1, 20_000.0)  # µV


@dataclass(frozen=True)
class ChannelChecks(Part):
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

    flat_seconds: Seconds = 0.01
    flat_samples: Count = 8
    still_share: Share = 1e-4
    common_jump_share: Share = 0.25
    common_jump_allowance: Positive = 3.0
    least_channels_to_compare: Count = 4
    most_masked: Share = 0.25
    most_lost_importance: Positive = 0.12


@dataclass(frozen=True)
class ClockChecks(Part):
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

    rate_tolerance: Share = 0.02
    rate_span_seconds: Annotated[float, Range(0.001, 60)] = 0.5
    rate_spans: Annotated[int, Range(1, 64)] = 6
    smallest_gap_seconds: Seconds = 0.01
    jitter_margin: Positive = 1.2
    largest_jitter_seconds: Seconds = 0.12
    jitter_memory_seconds: Seconds = 30.0
    confirm_seconds: Seconds = 0.3
    step_back_seconds: Seconds = 0.2
    longest_rewind_seconds: Seconds = 10.0


@dataclass(frozen=True)
class Hysteresis(Part):
    """When a check that has failed passes again.

    Attributes
    ----------
    clears_below : float
        The share of its limit that a score must fall back to.
    shortest_wait_seconds, longest_wait_seconds : float
        It must stay there for as long as the check had failed, within these bounds. The wait
        is longer if the check has failed again and again.
    """

    clears_below: Share = 0.8
    shortest_wait_seconds: Annotated[float, Range(0, 60)] = 0.2
    longest_wait_seconds: Annotated[float, Range(0, 60)] = 3.0


@dataclass(frozen=True)
class GainTracking(Part):
    """How the gains are estimated, which decides what the channels are multiplied by.

    Attributes
    ----------
    memory_windows : int
        The most windows that an estimate is made from.
    lasting_share : float
        Of a level's variance between windows, which no averaging removes.
    strictness_while_tracking : float
        Limits are this much narrower then, since a needless restart costs only some precision.
    least_common_change : float
        Of all log gains together. Less does no harm, and is hard to measure.
    trend_windows : (int, int)
        The fewest and the most windows through which a line is fitted.
    lag_strictness : float
        A mean is given up for that line well before its lag would raise an alarm.
    fast_drift_windows : float
        Gains that move by a whole limit within this many windows cannot be followed.
    step_fits_better : float
        A step is believed if its squared error is this many times below the line's.
    least_after_step : int
        In windows. A briefer change may be an artefact.
    reweightings, unchanged_sigmas, mostly_unchanged : int, float, float
        After so many rounds, a channel within so many standard deviations counts as unchanged. If
        this share of the channels do, only the others are corrected.
    """

    memory_windows: Annotated[int, Range(24, 1024)] = 128
    lasting_share: Annotated[float, Range(1e-3, 1)] = 0.15
    strictness_while_tracking: Positive = 1.4
    least_common_change: Share = 0.06
    trend_windows: tuple[Annotated[int, Range(2, 1024)], Annotated[int, Range(2, 1024)]] = (5, 14)
    lag_strictness: Positive = 2.0
    fast_drift_windows: Positive = 4.0
    step_fits_better: Positive = 2.0
    least_after_step: Count = 3
    reweightings: Annotated[int, Range(0, 100)] = 12
    unchanged_sigmas: Positive = 2.5
    mostly_unchanged: Share = 0.45


@dataclass(frozen=True)
class RigChecks(Part):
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
    usual_novelty : float
        Up to this share of their limit, unusual spectra lower neither the confidence nor a cursor's
        speed. Nine windows in ten stay below it on a good rig.
    gain_tracking : GainTracking
    """

    block_seconds: Annotated[float, Range(0.1, 2)] = 0.24
    window_blocks: Annotated[int, Range(1, 16)] = 4
    follows_mains: bool = True
    repeat_memory_seconds: Annotated[float, Range(0, 60)] = 5.0
    largest_gain_change: Positive = 3.0
    largest_common_gain_change: Positive = 1.7
    most_suspects: Share = 0.125
    usual_novelty: Annotated[float, Range(0, 0.99)] = 0.45
    gain_tracking: GainTracking = GainTracking()
