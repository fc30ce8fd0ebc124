"""Named columns of movement, grouped into markers and single channels."""

from dataclasses import replace

from rtdecode._core.arrays import Array
from rtdecode._core.errors import InputError
from rtdecode.recordings.description import Channel, Description
from rtdecode.recordings.recording import Track
from rtdecode.recordings.units import millimetres_per


def tracks_of(
    name: str, channels: list[Channel], timestamps: Array, values: Array, unit: str | None
) -> tuple[Track, ...]:
    for channel in channels:
        if unit and (own := millimetres_per(channel.unit)) and own != millimetres_per(unit):
            raise InputError(
                f"{name} gives {channel.label} in {channel.unit}, not {unit}. "
                "Leave out `motion_unit`, or mend the file."
            )
    described = tuple(replace(channel, unit=channel.unit or unit or "") for channel in channels)
    outputs = Description("marker", "MoCap", 0.0, described).outputs()
    return tuple(Track(o.target, timestamps, o.values(values), is_movement=True) for o in outputs)
