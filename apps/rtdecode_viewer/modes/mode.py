"""What the window asks of a mode. To add one, subclass `Mode` and list it in `app.MODES`."""

from pathlib import Path

from PyQt5.QtWidgets import QWidget

from rtdecode_viewer.modes.workspace import Workspace
from rtdecode_viewer.panels.pages import NextStep
from rtdecode_viewer.widgets import row


class Mode(QWidget):
    """The widget itself is the strip of controls below the tabs.

    A mode emits `workspace.changed` whenever one of the answers below may have changed.

    Attributes
    ----------
    name, purpose : str
        The text of its tab, and its tooltip.
    uses_streams : bool
        Whether streams are looked for while it is on show.
    needs_model : bool
        Whether the simulator must first train one.
    simulates_itself : bool
        Whether `use_simulator` brings a simulator of its own.
    """

    name = ""
    purpose = ""
    uses_streams = True
    needs_model = False
    simulates_itself = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._shell = workspace, workspace.shell

    @property
    def busy(self) -> bool:
        """While it is, no other mode, model or file can be chosen."""
        return False

    @property
    def at_stake(self) -> str:
        """A sentence on what quitting would end, if the user should be asked first."""
        return ""

    def page(self) -> QWidget | None:
        """What fills the window. With `None` it is the start page, with the `next_step`."""
        return None

    def aside(self) -> QWidget | None:
        """What stands beside the page."""
        return None

    def next_step(self) -> NextStep:
        """By default, to open a model."""
        hint = "Open a model to begin, or make one under Calibrate."
        return NextStep(hint, "Open a model…", self._workspace.model_wanted.emit)

    def own_model(self) -> str:
        """What to call the model, while the mode runs another one than the workspace's."""
        return ""

    def enter(self) -> None:
        """Its tab has been chosen."""

    def leave(self) -> None:
        """Another tab has been chosen. It is not busy."""

    def stop(self) -> None:
        """The user quits. End the work, losing nothing; the window waits while it is `busy`."""

    def use_simulator(self, recording: Path) -> None:
        """The simulator's streams have been chosen. If it `needs_model`, there is one too."""

    def lay_out(self, *controls: QWidget | None, stretching: tuple[QWidget, ...] = ()) -> None:
        """Fill the strip. `None` stands for stretchable space."""
        layout = row(*controls)
        layout.setContentsMargins(10, 5, 10, 5)
        layout.setSpacing(10)
        for widget in stretching:
            layout.setStretchFactor(widget, 1)
        self.setLayout(layout)
