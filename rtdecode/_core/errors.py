"""The errors that bad input causes. Each message names the cause and the next step."""


class RtdecodeError(Exception):
    """The root of every error that this package raises on purpose.

    The message names the cause and the next step. A word in backticks, such as `rate`, is the
    keyword of a setting.

    Attributes
    ----------
    args : tuple of str
        The message, which `str(error)` gives too.
    """


class InputError(RtdecodeError, ValueError):
    """Settings or arrays that cannot be used."""


class RecordingError(RtdecodeError):
    """A recording that is missing, damaged or unfit for the job."""


class ModelError(RtdecodeError):
    """A model file that is missing, damaged or too new."""


class MismatchError(RtdecodeError):
    """A signal whose channels, rate or units are not the ones that a model was trained on."""


class StreamError(RtdecodeError):
    """An LSL stream that cannot be found, opened or published."""


class OutputError(RtdecodeError):
    """A file that cannot be written."""


def require_type(value: object, wanted: type, maker: str) -> None:
    """Refuse a value of the wrong type, such as a path for a model. `maker` makes a right one."""
    if not isinstance(value, wanted):
        raise InputError(
            f"A {wanted.__name__} is needed, not a {type(value).__name__}. Check the order of the "
            f"arguments, or make one with {maker}."
        )
