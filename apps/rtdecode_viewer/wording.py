"""The library's messages in the window's words."""

from rtdecode._core.words import reworded

ALLOW_CHANCE = "Even at chance"
IGNORE_CONTROLS = "Ignore the live controls"
READING_FIELDS = {
    "stream": "ECoG stream",
    "rate": "ECoG rate",
    "motion": "Motion file",
    "motion_offset": "Motion offset",
    "motion_rate": "Motion rate",
    "motion_unit": "Motion unit",
    "up": "Up axis",
    "events": "Events table",
    "electrodes": "Electrodes table",
}
_CONTROLS = {
    **{keyword: f"Reading options > {field}" for keyword, field in READING_FIELDS.items()},
    "allow_chance": f"the box “{ALLOW_CHANCE}”",
    "ignore_controls": f"the box “{IGNORE_CONTROLS}”",
    "lan": "View > Streams on the network",
    "publish": "the field beside “Publish as”",
    "dimensions": "the list beside the streams",
    "dwell": "the box “Dwell”",
    "learn": "the box “Learn”",
    "record": "the box “Record”",
    "subject": "the subject's code, beside the tabs",
    "targets": "the Targets field",
}
_COMMAND_LINE_ONLY = {
    keyword: "--" + keyword.replace("_", "-")
    for keyword in (
        "channels",
        "conditions",
        "force",
        "gate",
        "least_likelihood",
        "marker",
        "markers",
        "mix_subjects",
        "scale",
        "relative_to",
        "start",
        "stop",
        "window",
    )
}


def for_window(message: str) -> str:
    with_controls = reworded(message, _CONTROLS)
    with_flags = reworded(with_controls, _COMMAND_LINE_ONLY)
    if with_flags == with_controls:
        return with_controls
    return f"{with_flags} Options that begin with -- are on the command line."
