"""One self-contained HTML page of facts, tables and plots."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from .io.output import write_atomically
from .io.text import FilePath
from .plots.canvas import SIZED_BY_PLOT
from .versions import software_versions
from .wording import cell_text, heading, sentence, without_blank_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
"""
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h1, dd, li, p { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; }
h2 { font-size: 1.2rem; margin-top: 2.2rem; border-bottom: 1px solid #d5dae1; }
p, figcaption, dt { color: #4d5866; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 0.1rem 1.2rem; }
dd { margin: 0; }
pre { white-space: pre-wrap; background: #f3f5f8; padding: 0.8rem; }
.scroll { overflow: auto; }
.long { max-height: 38rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.7rem; text-align: left; vertical-align: top; }
th { position: sticky; top: 0; background: #e7ebf0; }
tbody tr:nth-child(even) { background: #f6f8fa; }
.number { text-align: right; }
td { max-width: 24rem; overflow-wrap: break-word; }
.finding { border-left: 4px solid #0072b2; background: #f3f7fb; padding: 0.3rem 1rem;
           margin-bottom: 1.2rem; }
.finding p { color: inherit; margin: 0.5rem 0; }
.finding p:first-child { font-size: 1.2rem; font-weight: 600; }
figure { display: inline-table; vertical-align: top; margin: 1rem 1rem 1rem 0; }
figcaption { display: table-caption; caption-side: bottom; font-size: 0.9rem; }
img { max-width: 100%; }
@media print { .long { max-height: none; } a { display: none; } }
"""
_PIXELS_PER_INCH = 86
_LONGEST_WORD = 30
_MOST_ROWS_UNSCROLLED = 30


class Report:
    """Collects the parts of a page in order. Whatever text it is given stays text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []
        self._figures = 0

    def section(self, title: str, explanation: str = "") -> None:
        self._parts.append(_tag("h2", title))
        if explanation:
            self._parts.append(_tag("p", explanation))

    def finding(self, verdict: str, *reasons: str) -> None:
        """Add the answer, which a reader should meet first."""
        text = _tag("p", verdict) + _tag("p", " ".join(reasons))
        self._parts.append(f'<div class="finding">{text}</div>')

    def facts(self, facts: Mapping[str, object]) -> None:
        pairs = "".join(_tag("dt", name) + _tag("dd", value) for name, value in facts.items())
        self._parts.append(f"<dl>{pairs}</dl>")

    def bullets(self, items: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(_tag('li', item) for item in items)}</ul>")

    def verbatim(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def table(self, frame: pd.DataFrame) -> None:
        """Add a frame, without its index and its blank columns."""
        frame = without_blank_columns(frame)
        styles = ["number" if pd.api.types.is_numeric_dtype(kind) else "" for kind in frame.dtypes]

        def row(name: str, cells: Iterable[object]) -> str:
            pairs = zip(cells, styles, strict=True)
            tags = [_cell(name, cell_text(cell), style) for cell, style in pairs]
            return f"<tr>{''.join(tags)}</tr>\n"

        head = row("th", map(heading, frame.columns))
        body = "".join(row("td", cells) for cells in frame.itertuples(index=False))
        table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        if len(frame) <= _MOST_ROWS_UNSCROLLED:
            self._parts.append(f'<div class="scroll">{table}</div>')
            return
        self._parts.append(f'<div class="scroll long">{table}</div>')
        self._parts.append(_tag("p", f"The table scrolls; it has {len(frame):,} rows."))

    def figure(self, caption: str, draw: Callable[[Axes], object]) -> None:
        """Add what `draw` puts on the axes that it is given, as SVG with a link to save it."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4.2), layout="constrained")
        figure.set_label(SIZED_BY_PLOT)
        svg = io.BytesIO()
        # Text stays editable, and the browser supplies the letters that our font lacks.
        with (
            rc_context({"svg.fonttype": "none", "svg.hashsalt": "rbridge"}),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            draw(figure.subplots())
            figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None}, bbox_inches="tight")
        self._figures += 1
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
        width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
        image = f'<img alt="{escape(caption)}" width="{width}" src="{source}">'
        link = f'<a download="figure-{self._figures}.svg" href="{source}">Save as SVG</a>'
        text = f"Figure {self._figures}. {escape(caption)}. {link}"
        self._parts.append(f"<figure>{image}<figcaption>{text}</figcaption></figure>")

    def close(self, notes: Iterable[str], how: Mapping[str, object]) -> None:
        """Add the notes, and what is needed to repeat the work."""
        if lines := list(notes):
            self.section("Notes")
            self.bullets(
                sentence(line) if line.partition(" ")[0].isalpha() else line for line in lines
            )
        self.section("How this page was made")
        versions = ", ".join(f"{name} {version}" for name, version in software_versions().items())
        self.facts({**how, "Software": versions})

    def write(self, path: FilePath) -> None:
        page = _PAGE.format(title=escape(self._title), style=_STYLE, body="\n".join(self._parts))
        write_atomically(path, page)


def _tag(name: str, text: object, style: str = "") -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(str(text))}</{name}>"


def _cell(name: str, text: str, style: str) -> str:
    """A long name, such as a pathway's, may break after its underscores."""
    tag = _tag(name, text, style)
    return tag.replace("_", "_<wbr>") if len(text) > _LONGEST_WORD else tag
