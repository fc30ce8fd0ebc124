"""A whole recording's score, and the button for its report."""

from textwrap import shorten

from PyQt5.QtWidgets import QWidget

from rtdecode_viewer import theme
from rtdecode_viewer.processes.messages import Scored
from rtdecode_viewer.widgets import button, column, label
from rtdecode_viewer.wording import for_window

_MOST_CHARACTERS = 330  # of caveats, which leaves room for the events


class ScorePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.figures = label(), label(wrap=True)
        self.caveats = label(role="muted", wrap=True)
        self.report_button = button("", lambda: None)
        parts = self.headline, self.figures, self.caveats, self.report_button
        self.setLayout(column(label("WHOLE FILE", "heading"), *parts))
        self.show_score(None)

    def show_score(self, scored: Scored | None) -> None:
        """`None` while it is being computed."""
        colour, headline = theme.MUTED, "No score" if scored else "Scoring…"
        if scored and scored.headline:
            colour, headline = theme.TEXT if scored.beats_chance else theme.BAD, scored.headline
            if scored.beats_chance and not scored.is_complete:
                colour = theme.CAUTION
        self.headline.setStyleSheet(f"color: {colour}; font: 600 24px;")
        self.headline.setText(headline)
        self.figures.setText(scored.figures if scored else "")
        caveats = for_window(scored.caveats) if scored else ""
        self.caveats.setText(shorten(caveats, _MOST_CHARACTERS, placeholder="… See the report."))
        self.set_writing(False)
        self.report_button.setEnabled(bool(scored and scored.headline))

    def set_writing(self, is_writing: bool) -> None:
        self.report_button.setText("Writing the report…" if is_writing else "Open the report…")
        self.report_button.setEnabled(not is_writing)
