"""A trained model, made of parts that last for different times and can each be replaced alone."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated

from rtdecode._core.errors import InputError, MismatchError
from rtdecode._core.frame import REST
from rtdecode._core.parts import OneOf, Part
from rtdecode._core.targets import TargetSpec
from rtdecode._core.words import listed
from rtdecode.features.settings import FeatureSettings
from rtdecode.model.alignment import Alignment
from rtdecode.model.experience import Experience
from rtdecode.model.heads import CursorHead, GateHead, PoseHead, StateHead
from rtdecode.model.mapping import Mapping
from rtdecode.model.output_policy import OutputPolicy
from rtdecode.model.provenance import Provenance
from rtdecode.model.recipe import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Model(Part):
    """Made by `train`, stored by `save_model` and run by `Decoder`.

    It never changes. `dataclasses.replace` gives a copy with another part.

    Attributes
    ----------
    recipe : Recipe
        The channels, features and checks. They hold for good.
    alignment : Alignment
        What the channels normally look like. It holds for a day.
    mapping : Mapping
        From features to a pose. It holds until the model learns again.
    output : OutputPolicy
        What is done to a pose before it goes out. It holds for a run.
    training : Provenance
        How the model was trained, with its cross-validated score `cv_r`.
    experience : Experience or None
        Examples that `update` and live learning go on from. A format-1 model has none.
    electrodes : dict of str to (x, y, z)
        Where the channels' electrodes are, in mm, as far as the recordings said. Decoding does not
        depend on it.
    up : str
        The markers' axis that points upwards, such as "y", for drawing. Empty if it is unknown.
    """

    recipe: Recipe
    alignment: Alignment
    mapping: Mapping
    output: OutputPolicy
    training: Provenance
    experience: Experience | None = None
    electrodes: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    up: Annotated[str, OneOf("", "x", "y", "z", "-x", "-y", "-z")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(set(self.channels)) < len(self.channels):
            raise InputError("two channels have the same name")
        if self.output.gate and not self.mapping.find(GateHead):
            raise InputError("This model has no gate. Train one with `gate`.")
        if self.experience and self.experience.newest.min() < self.features.n_bins - 1:
            raise InputError("A stored example begins before the stored bins.")

    @property
    def channels(self) -> tuple[str, ...]:
        """The inputs, in the order in which `Decoder.push` takes them."""
        return self.recipe.montage.channels

    @property
    def rate(self) -> float:
        """The sampling rate, in Hz."""
        return self.recipe.montage.rate

    @property
    def features(self) -> FeatureSettings:
        """The bands, window and hop."""
        return self.recipe.features

    @property
    def tensor_shape(self) -> tuple[int, int, int]:
        """(channels, features, bins)."""
        return self.recipe.tensor_shape

    @property
    def target_spec(self) -> TargetSpec:
        """The targets with their units, and from where and when they are measured."""
        return self.mapping.target_spec

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the markers and single channels that are decoded."""
        return tuple(target.name for target in self.target_spec.targets)

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The name of each value in a frame's position."""
        return self.target_spec.coordinates

    @property
    def has_states_alone(self) -> bool:
        """Whether it decodes no movement, so that its position is each state's probability."""
        head = self.mapping.find(StateHead)
        return bool(head and not head.predictor)

    @property
    def states(self) -> tuple[str, ...]:
        """The names that a frame's `state` can have, with "rest" first, or none at all."""
        head = self.mapping.find(StateHead)
        return (REST, *head.names) if head else ()

    @property
    def steers_cursor(self) -> bool:
        """Whether it comes from a task, and so moves a cursor and decodes no recorded movement."""
        return self.mapping.find(CursorHead) is not None

    @property
    def can_refit(self) -> bool:
        """Whether it can learn more. One with a lab's own regressor or network is only aligned."""
        pose = self.mapping.find(PoseHead)
        return pose is None or pose.can_refit

    @property
    def subjects(self) -> tuple[str, ...]:
        """The code of its subject, if that is known; or several, if they were mixed on purpose."""
        return self.training.subjects

    def learned_from(self, subjects: Iterable[str], dates: Iterable[str]) -> "Model":
        """Note whose data it now holds, and of which days.

        Parameters
        ----------
        subjects, dates : iterable of str
            Empty ones are left out.

        Returns
        -------
        Model
        """
        codes = {code.casefold(): code for code in (*subjects, *self.subjects) if code}
        days = sorted({*self.training.recorded_on, *dates} - {""})
        known = replace(
            self.training, subjects=tuple(sorted(codes.values())), recorded_on=tuple(days)
        )
        return replace(self, training=known)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.channels)} channels at {self.rate:g} Hz to "
            f"{', '.join(self.targets)}, by {self.training.method}>"
        )


def require_interchangeable(present: Model, new: Model) -> None:
    """Insist that `new` reads the same features and writes the same columns as `present`."""

    def traits(model: Model) -> dict[str, object]:
        features = asdict(replace(model.features, baseline_seconds=0, blocks=None))
        return {
            "channels": model.channels,
            "sampling rate": model.rate,
            **{f"`{name}`": value for name, value in features.items()},
            "filters": model.recipe.filters.with_only(()),
            "`block_seconds`": model.recipe.rig_checks.block_seconds,
            "`window_blocks`": model.recipe.rig_checks.window_blocks,
            "targets": tuple(f"{t.name} ({t.unit})" for t in model.target_spec.targets),
            "`relative_to`": model.target_spec.relative_to,
            "coordinates": model.coordinates,
            "states": model.states,
            "kind": model.mapping.heads[0].kind,
        }

    def shown(value: object) -> str:
        return listed(list(map(str, value)), 4) if isinstance(value, tuple) else repr(value)

    if present.output.gate and not new.mapping.find(GateHead):
        raise MismatchError(
            "The new model has no gate, and the running one's is on. Switch that off with "
            "`set_output` first, or train the new model with `gate`."
        )
    ours, theirs = traits(present), traits(new)
    for name, value in ours.items():
        if value != (other := theirs[name]):
            detail = "" if name == "filters" else f": {shown(other)} against {shown(value)}"
            if isinstance(value, tuple) and isinstance(other, tuple) and set(value) == set(other):
                detail = ": they are in another order"
            raise MismatchError(
                f"The new model differs from the running one in its {name}{detail}. Train it with "
                "the running model's settings, or start a new Decoder with it."
            )
