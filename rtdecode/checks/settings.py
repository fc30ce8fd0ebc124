"""The thresholds of the checks. A model stores them, so that it decodes as it did when trained."""

from dataclasses import dataclass
from typing import Annotated

from rtdecode._core.parts import Count, Part, Positive, Range, Seconds, Share

JUMP_MARGIN = 8.0  # times the step between samples that nine hops in ten stay below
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
    most_masked : float
        Over this share of the usable channels, it is an artefact and not a few bad channels.
    """

    flat_seconds: Seconds = 0.01
    flat_samples: Count = 8
    still_share: Share = 1e-4
    common_jump_share: Share = 0.25
    common_jump_allowance: Positive = 3.0
    most_masked: Share = 0.25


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
class GainTracking(Part):
    """How the gains are estimated, which decides what the channels are multiplied by.

    Attributes
    ----------
    memory_windows : int
        The most windows that an estimate is made from.
    lasting_share : float
        Of a level's variance between windows, which no averaging removes.
    least_common_change : float
        Of all log gains together. Less does no harm, and is hard to measure.
    reweightings, unchanged_sigmas, mostly_unchanged : int, float, float
        After so many rounds, a channel within so many standard deviations counts as unchanged. If
        this share of the channels do, only the others are corrected.
    """

    memory_windows: Annotated[int, Range(24, 1024)] = 128
    lasting_share: Annotated[float, Range(1e-3, 1)] = 0.15
    least_common_change: Share = 0.06
    reweightings: Annotated[int, Range(0, 100)] = 12
    unchanged_sigmas: Positive = 2.5
    mostly_unchanged: Share = 0.45


@dataclass(frozen=True)
class RigChecks(Part):
    """The checks on gain, wiring, harm and repeats, whose limits are mostly learned in training.

    Attributes
    ----------
    block_seconds, window_blocks : float, int
        The checks run once a block, on a window of this many blocks.
    follows_mains : bool
        Whether the notches move to the frequency of a strong hum.
    repeat_memory_seconds : float
        How far back samples are compared to find a repeated buffer; 0 turns that off.
    largest_gain_change : float
        The factor up to which a channel's gain is corrected.
    gain_tracking : GainTracking
    hops_between_steps : int
        A block is measured, then judged, and then aligned. With 0, all three follow one hop.
    """

    block_seconds: Annotated[float, Range(0.1, 2)] = 0.24
    window_blocks: Annotated[int, Range(1, 16)] = 4
    follows_mains: bool = True
    repeat_memory_seconds: Annotated[float, Range(0, 60)] = 5.0
    largest_gain_change: Positive = 3.0
    gain_tracking: GainTracking = GainTracking()
    hops_between_steps: Annotated[int, Range(0, 1)] = 1
