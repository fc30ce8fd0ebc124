"""The options that override a model's output policy. A running `live` takes the same words."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rtdecode._core.errors import InputError

if TYPE_CHECKING:
    from rtdecode import Model, Recording

# Each option's word, with its field of `OutputPolicy`.
_LIMITS = {
    "workspace-margin": "workspace_margin",
    "speed-factor": "speed_factor",
    "max-speed": "max_speed",
}
_NUMBERS = {"steadiness": "steadiness", "smooth": "smoothing_seconds"}
_SWITCHES = {"keep-bones": "keep_bones", "gate": "gate"}
WORDS = _LIMITS | _NUMBERS | _SWITCHES

IgnoreControls = Annotated[
    bool,
    typer.Option(
        "--ignore-controls", help="Do not repeat the holds and settings that `live` recorded."
    ),
]


def setting(word: str, text: str) -> dict[str, Any]:
    """The field of `OutputPolicy` that one of `WORDS` sets, with the value that `text` gives."""
    if word in _SWITCHES:
        if text not in ("on", "off"):
            raise InputError(f"{word} is {text!r}. Give on or off.")
        return {WORDS[word]: text == "on"}
    if word in _LIMITS and text == "off":
        return {WORDS[word]: None}
    try:
        return {WORDS[word]: float(text)}
    except ValueError:
        wanted = "a number, or off" if word in _LIMITS else "a number"
        raise InputError(f"{word} is {text!r}. Give {wanted}.") from None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def _switch(word: str, text: str) -> Any:
    return typer.Option(f"--{word}/--no-{word}", help=text, show_default=False)


@dataclass
class Policy:
    """An option that is not given leaves the model's setting as it is."""

    workspace_margin: Annotated[
        str | None, _option("X|off", "How far to leave the training range, as a share of it.")
    ] = None
    speed_factor: Annotated[
        str | None, _option("X|off", "The top speed, as a multiple of the highest in training.")
    ] = None
    max_speed: Annotated[
        str | None, _option("X|off", "A top speed for each target, in its unit (mm) a second.")
    ] = None
    keep_bones: Annotated[
        bool | None, _switch("keep-bones", "Keep the distances that markers kept in training.")
    ] = None
    steadiness: Annotated[
        str | None, _option("X", "How firmly small changes are smoothed away; 0 for not at all.")
    ] = None
    smooth: Annotated[
        str | None, _option("S", "Smooth the positions, which delays them this long.")
    ] = None
    gate: Annotated[
        bool | None, _switch("gate", "Hold the pose still at rest, if the model has a gate.")
    ] = None

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of `OutputPolicy` that were given."""
        settings: dict[str, Any] = {}
        for word, field in WORDS.items():
            if (value := getattr(self, word.replace("-", "_"))) is not None:
                settings |= {field: value} if word in _SWITCHES else setting(word, value)
        return settings

    def for_model(self, model: "Model") -> "Model":
        from rtdecode.decoding.schedule import with_settings

        return with_settings(model, **self.settings)

    def for_recording(self, recording: "Recording", ignore_controls: bool) -> "Recording":
        """The options win over the settings that a live session recorded."""
        from rtdecode.decoding.schedule import overruled

        if ignore_controls:
            return replace(recording, controls=())
        return overruled(recording, **self.settings)
