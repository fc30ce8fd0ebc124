"""A message below the page. Unlike a dialog, it never stands in the way."""

from textwrap import shorten

from PyQt5.QtWidgets import QFrame

from rtdecode_viewer import theme
from rtdecode_viewer.widgets import button, label, row
from rtdecode_viewer.wording import for_window

_MOST_CHARACTERS = 300  # two lines


class Banner(QFrame):
    """`text` is the whole message. A long one is cut until the user asks for more."""

    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.text, self.more_button = "", button("More", self._show_all)
        layout = row(self.message, self.more_button, button("Dismiss", self.hide))
        layout.setStretch(0, 1)
        layout.setContentsMargins(14, 6, 8, 6)
        self.setLayout(layout)
        self.hide()

    def tell(self, text: str, problem: bool = True) -> None:
        self._show(text, *(("#5c2327", "▲") if problem else ("#1d4635", "✔")))

    def note(self, text: str) -> None:
        """For what should be known, though nothing has failed."""
        self._show(text, "#4a3b17", "▲")

    def _show(self, text: str, colour: str, sign: str) -> None:
        self.setStyleSheet(
            f"Banner {{ background: {colour}; }} QLabel {{ color: {theme.TEXT}; font-size: 14px; }}"
        )
        self.text = f"{sign}  {for_window(text)}"
        self._show_all()
        if len(self.text) > _MOST_CHARACTERS:
            self.message.setText(shorten(self.text, _MOST_CHARACTERS, placeholder=" …"))
            self.more_button.show()
        self.show()

    def _show_all(self) -> None:
        self.message.setText(self.text)
        self.more_button.hide()
