"""The thresholds of the checks. A model stores them, so that it decodes as it did when trained."""

from dataclasses import dataclass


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
    most_lost_importance: float = 0.15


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
