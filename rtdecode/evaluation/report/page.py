"""A report as HTML. This is the one place where its texts meet markup."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

from rtdecode.evaluation.report.document import Caveat, Chart, Facts, Heading, Part, Section
from rtdecode.evaluation.report.export import inline_svg
from rtdecode.evaluation.scores.tables import Table

_MOST_ROWS_OPEN = 30  # a longer table is folded away
_MOST_ROWS = 2000

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1000px;
  margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 0.8em 0; }
th, td { padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #eee; }
.text { text-align: left; }
dl { display: grid; grid-template-columns: max-content auto; gap: 0.15em 1.5em; }
dt { color: #666; }
dd { margin: 0; }
summary { cursor: pointer; }
svg { display: block; width: 100%; }
.caveat { background: #fff4d6; border-left: 4px solid #e69f00; padding: 0.5em 1em; }
"""


def html_page(heading: str, sections: Sequence[Section]) -> str:
    title = escape(heading)
    body = [f"<h1>{title}</h1>"]
    for section in sections:
        if section.title and section.parts:
            body.append(f"<h2>{escape(section.title)}</h2>")
        body += map(_html, section.parts)
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style>{''.join(body)}</html>"
    )


def _html(part: Part) -> str:
    match part:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Caveat(text):
            return f'<p class="caveat">{escape(text)}</p>'
        case Facts(_, rows):
            items = (f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in rows)
            return f"<dl>{''.join(items)}</dl>"
        case Chart(_, description, draw):
            return inline_svg(draw, description)
        case Table():
            return _table(part) if part.is_shown and part.rows else ""
        case _:
            return f"<p>{escape(part)}</p>"


def _table(table: Table) -> str:
    classes = [' class="text"' if isinstance(cell, str) else "" for cell in table.rows[0]]

    def row(tag: str, texts: list[str]) -> str:
        pairs = zip(classes, texts, strict=True)
        return f"<tr>{''.join(f'<{tag}{c}>{escape(text)}</{tag}>' for c, text in pairs)}</tr>"

    header, *rows = replace(table, rows=table.rows[:_MOST_ROWS]).text()
    html = f"<table>{row('th', header)}{''.join(row('td', texts) for texts in rows)}</table>"
    if len(rows) <= _MOST_ROWS_OPEN:
        return html
    summary = f"Show the {len(rows)} rows"
    if len(rows) < len(table.rows):
        summary = f"Show the first {len(rows)} of {len(table.rows)} rows; the CSV file has them all"
    return f"<details><summary>{summary}</summary>{html}</details>"
