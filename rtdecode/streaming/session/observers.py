"""The observers of a session: its published stream, its files, its log, a window, a learner."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rtdecode._core.arrays import Array
from rtdecode._core.frame import Frame
from rtdecode.recordings.controls import Control

if TYPE_CHECKING:
    from rtdecode.decoding.decoder import Decoder
    from rtdecode.decoding.display import Update
    from rtdecode.streaming.session.recorder import Recorder


class Observers:
    """An observer is any object with some of the methods below. Each attribute lists those found.

    The first five are called on the session's own thread, and so must never wait. An observer that
    prints, draws, writes or learns hands that work to a thread or a process of its own.

    Attributes
    ----------
    see_samples
        The model's channels, as they arrive.
    see_frame
        Every frame that is made, while the decoder's tensor is still its own.
    send
        The frames that go out.
    see_control
        The whole state of the controls, after each change.
    tick
        After each wait for samples, also in a session with no decoder.
    add_streams
        A recorder that is about to start, for streams of the observer's own.
    annotate
        An update for a window, which it returns with its own additions.
    """

    see_samples: list[Callable[[Array], None]]
    see_frame: list[Callable[["Decoder", Frame], None]]
    send: list[Callable[[Sequence[Frame]], None]]
    see_control: list[Callable[[Control], None]]
    tick: list[Callable[[], None]]
    add_streams: list[Callable[["Recorder"], None]]
    annotate: list[Callable[["Update"], "Update"]]

    def __init__(self) -> None:
        self._use([])

    def add(self, observer: object, first: bool = False) -> None:
        """Before the session runs, or on its own thread."""
        self._use([observer, *self._all] if first else [*self._all, observer])

    def remove(self, observer: object) -> None:
        self._use([each for each in self._all if each is not observer])

    def _use(self, observers: list[object]) -> None:
        self._all = observers
        for name in Observers.__annotations__:
            setattr(self, name, [getattr(each, name) for each in observers if hasattr(each, name)])
