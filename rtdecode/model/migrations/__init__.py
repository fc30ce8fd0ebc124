"""From the plain form of each released format to that of the next.

The numbers in these steps are the ones that the earlier release had in its code. They must not
follow today's defaults, or an old model would decode otherwise than it was trained to.
"""

from rtdecode._core.arrays import Array
from rtdecode.model.migrations.format_1 import from_format_1
from rtdecode.model.migrations.format_2 import from_format_2, identity_in_format_2
from rtdecode.model.plain import Json

FORMAT_VERSION = 3


def migrated(model: Json, version: int, arrays: dict[str, Array]) -> tuple[Json, str]:
    """The model of a file in the present format, and any identity that it had in format 2.

    It may add to the file's `arrays`.
    """
    if version == 1:
        model, version = from_format_1(model, arrays), 2
    if version == 2:
        identity = identity_in_format_2(model, arrays)
        return from_format_2(model, arrays), identity
    if version != FORMAT_VERSION:
        raise ValueError(f"there is no format {version}")
    return model, ""
