"""Findings that a program may act on: each has a code and values, and its words are made here.

A program tests a finding's `code`, and never its words. An app may add words of its own for a code.
A note that is only ever shown to a person is a plain string.
"""

from typing import Any, Self

from rtdecode._core.words import listed

_CHECK_THE_CONNECTOR = ". Check the connector."

# A value that is a tuple of names is listed.
WORDS = {
    # Errors
    "no_model": "There is no model at {path}. Check the path, or train one.",
    "not_a_model": "{path} is not an rtdecode model. Pass the file that training wrote.",
    "no_recording": "There is no recording at {path}. Check the path.",
    "no_stream": "No stream named {name} appeared within {seconds:g} s; those found were: {found}. "
    "Start its source, and check the name. For a source on another machine, use `lan`.",
    "text_stream": "The stream {name} carries text. Name the ECoG's stream instead.",
    # Notes
    "no_targets": "{recording} holds none of the targets ({targets}), so there were no labels to "
    "learn from. For the model to learn, give it the movement or the cues too.",
    # Why nothing is learned from new labels
    "nothing_moved": "Nothing moved, or far less than in training, so nothing was learned. Record "
    "the usual movement, and check the tracker.",
    "shifted_origin": "The origin of the movement has shifted: {coordinate} is off by {size}. Set "
    "the tracker's origin as it was in training. If it has really moved, update with `new_origin`.",
    "swapped_targets": "{first} and {second} look swapped, since each is where the other was in "
    "training. Check their labels in the tracker, and record again.",
    # Why a channel is left out
    "marked_bad": "marked bad",
    "marked_by_hand": "marked bad by hand",
    # Why a frame is not ok: first for each status, and then the causes that the checks can name
    "warming_up": "The first window is filling. Wait a second.",
    "gap": "Samples were lost, or came out of order. If it recurs, check the source and the "
    "network.",
    "stalled": "No fresh samples are arriving. Check the amplifier and the network.",
    "artefact": "Many channels are clipped, flat or jumping. If it lasts, check the reference, the "
    "range and the units.",
    "bad_channels": "The model relies too much on the masked channels. Mend them, or train without "
    "them.",
    "unfamiliar": "The signal is too unlike training's to decode. Look for stimulation, chewing or "
    "a lost reference, and check the connector and the units. If it stays, update the model.",
    "repeating": "The source is sending the same samples again. Restart the amplifier's software.",
    "held": "The operator holds the output. Release it to go on.",
    "adjusting": "The channels' gains have changed, and are being measured. If this lasts, look "
    "for interference, and check the amplifier's range and units, or update the model.",
    "rewired": "{rewiring}" + _CHECK_THE_CONNECTOR,
    "unplugged": "The channels {channels:4} look unplugged" + _CHECK_THE_CONNECTOR,
    "unlike_correlations": "The channels do not look like the electrodes of training. "
    "Check the connector, the reference, and that the model is this subject's.",
}


class Finding(str):
    """It is also its own sentence, so it can stand wherever a note or a reason does.

    Attributes
    ----------
    code : str
    values : dict
    """

    code: str
    values: dict[str, Any]

    def __new__(cls, code: str, **values: Any) -> Self:
        shown = {name: _Names(v) if isinstance(v, tuple) else v for name, v in values.items()}
        finding = super().__new__(cls, WORDS[code].format(**shown))
        finding.code, finding.values = code, values
        return finding

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.code,), self.values


def code_of(found: object) -> str:
    """That of a finding, or of an error that was raised with one. Anything else has ""."""
    if isinstance(found, Exception) and found.args:
        found = found.args[0]
    return found.code if isinstance(found, Finding) else ""


class _Names(tuple[str, ...]):
    def __format__(self, most: str) -> str:
        return listed(self, int(most)) if most else listed(self)
