"""Sizes beyond which input is refused, all well above real use. `docs/limits.md` lists them."""

from numbers import Real

from rtdecode._core.errors import InputError

MAX_CHANNELS = 8192
MIN_RATE_HZ = 50.0
MAX_RATE_HZ = 100_000.0
MAX_WINDOW_VALUES = 2**24  # channels × bands × hops in a window
MAX_MODEL_BYTES = 4 * 2**30
MAX_TARGET_VALUES = 2**27  # in one series beside the ECoG, which is held in memory
MAX_UNZIPPED_BYTES = 16 * 2**30


def require_signal(n_channels: int, rate: float) -> None:
    if not 1 <= n_channels <= MAX_CHANNELS:
        raise InputError(
            f"The signal has {n_channels} channels, and 1 to {MAX_CHANNELS} can be decoded. "
            "Pick the channels to use with `channels`."
        )
    if not isinstance(rate, Real):
        raise InputError(f"The sampling rate is {rate!r}. Give it as a number, in Hz.")
    if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise InputError(
            f"The sampling rate is {rate:g} Hz, and {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz can be "
            "decoded. Check that this is the raw ECoG and that its rate is declared correctly."
        )


def require_tensor(window_values: int) -> None:
    if window_values > MAX_WINDOW_VALUES:
        raise InputError(
            f"Channels × bands × hops in a window come to {window_values:,}, and the limit is "
            f"{MAX_WINDOW_VALUES:,}. Use fewer channels or bands, or a longer hop."
        )
