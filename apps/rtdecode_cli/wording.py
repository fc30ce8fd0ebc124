"""The library's messages in the command line's words: its flags, and advice on commands."""

from rtdecode._core.findings import code_of
from rtdecode._core.words import reworded

_FLAGS = {
    "allow_chance": "--allow-chance",
    "axes": "--axes",
    "date": "--date",
    "mix_subjects": "--mix-subjects",
    "subject": "--subject",
    "update_seconds": "--update-seconds",
    "domain": "--domain",
    "dwell": "--dwell",
    "frame_id": "--frame-id",
    "gain": "--gain",
    "marker": "--marker",
    "max_age_seconds": "--max-age",
    "namespace": "--namespace",
    "scale": "--scale",
    "twist_topic": "--twist-topic",
    "baseline_seconds": "--baseline",
    "blocks": "--blocks",
    "channels": "--channels",
    "dimensions": "--dimensions",
    "electrodes": "--electrodes",
    "events": "--events",
    "extra": "--extra",
    "conditions": "--conditions",
    "every": "--every",
    "accepted_false_a_minute": "--false-a-minute",
    "click": "--click",
    "false_a_minute": "--false-a-minute",
    "states": "--states",
    "force": "--force",
    "gate": "--gate",
    "half_life_seconds": "--half-life",
    "ignore_controls": "--ignore-controls",
    "lan": "--lan",
    "lead_seconds": "--lead",
    "learn": "--learn",
    "least_likelihood": "--least-likelihood",
    "markers": "--markers",
    "max_speed": "--max-speed",
    "method": "--method",
    "methods": "--methods",
    "motion": "--motion",
    "motion_offset": "--motion-offset",
    "motion_rate": "--motion-rate",
    "motion_unit": "--motion-unit",
    "new_origin": "--new-origin",
    "publish": "--publish",
    "rate": "--rate",
    "record": "--record",
    "relative_to": "--relative-to",
    "save": "--save",
    "smoothing_seconds": "--smooth",
    "speed_factor": "--speed-factor",
    "start": "--start",
    "steadiness": "--steadiness",
    "stop": "--stop",
    "stream": "--stream",
    "targets": "--targets",
    "up": "--up",
    "window": "--window",
    "workspace_margin": "--workspace-margin",
}

# An error with that code is followed by the advice.
_ADVICE = {
    "no_model": "The command for that is `rtdecode train`.",
    "not_a_model": "On the command line, a model comes before a recording.",
    "no_recording": "`rtdecode simulate` writes one to try things on.",
    "no_stream": "`rtdecode streams` lists them.",
    "text_stream": "`rtdecode streams` lists the streams.",
}


def for_command_line(message: str | Exception) -> str:
    text, advice = reworded(str(message), _FLAGS), _ADVICE.get(code_of(message))
    return f"{text} {advice}" if advice else text
