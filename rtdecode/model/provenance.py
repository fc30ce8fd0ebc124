"""The part of a model that says how it was trained. Decoding does not depend on it."""

from dataclasses import dataclass

from rtdecode._core.arrays import Array, require_array

RELIABLE_SECONDS = 60.0  # of training data


@dataclass(frozen=True, eq=False)
class Provenance:
    """How a model was trained, and how well it scored.

    Attributes
    ----------
    method : str
    choices : tuple of str
        The settings that cross-validation chose.
    cv_r, chance_r : float
        The cross-validated mean r, and the r that chance stays below.
    seconds : float
        How much data was trained on.
    recordings : tuple of str
        Their names, without folders.
    simulated : bool
        Whether any of them was simulated.
    bad_channels, notes : tuple of str
        What training found, for the user to read.
    fingerprints : array of shape (n,)
        Hashes of about one sample a second, by which the training data is recognised.
    version, date : str
        The release that trained it, and the day.
    """

    method: str
    choices: tuple[str, ...]
    cv_r: float
    chance_r: float
    seconds: float
    recordings: tuple[str, ...]
    simulated: bool
    bad_channels: tuple[str, ...]
    notes: tuple[str, ...]
    fingerprints: Array
    version: str
    date: str

    def __post_init__(self) -> None:
        require_array("fingerprints", self.fingerprints, (None,), kind="i")

    @property
    def beats_chance(self) -> bool:
        return self.cv_r > self.chance_r

    @property
    def is_reliable(self) -> bool:
        return self.seconds >= RELIABLE_SECONDS
