"""One self-contained HTML page of facts, tables and plots."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from .io.output import write_atomically
from .io.text import FilePath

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
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.1rem 1.2rem; }
dd { margin: 0; }
pre { white-space: pre-wrap; background: #f3f5f8; padding: 0.8rem; }
.scroll { overflow: auto; max-height: 38rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.7rem; text-align: left; vertical-align: top; }
th { position: sticky; top: 0; background: #e7ebf0; }
tbody tr:nth-child(even) { background: #f6f8fa; }
.number { text-align: right; }
td:not(:last-child) { white-space: nowrap; }
figure { display: inline-block; vertical-align: top; width: 35rem; max-width: 100%;
         margin: 1rem 0.5rem 0 0; }
img { width: 100%; }
@media print { .scroll { max-height: none; } }
"""


class Report:
    """Collects the parts of a page in order. Whatever text it is given stays text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []

    def section(self, heading: str, explanation: str = "") -> None:
        self._parts.append(_tag("h2", heading))
        if explanation:
            self._parts.append(_tag("p", explanation))

    def facts(self, facts: Mapping[str, object]) -> None:
        pairs = "".join(_tag("dt", name) + _tag("dd", value) for name, value in facts.items())
        self._parts.append(f"<dl>{pairs}</dl>")

    def bullets(self, items: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(_tag('li', item) for item in items)}</ul>")

    def verbatim(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def table(self, frame: pd.DataFrame) -> None:
        """Add a frame, without its index."""
        styles = ["number" if pd.api.types.is_numeric_dtype(kind) else "" for kind in frame.dtypes]

        def row(name: str, cells: Iterable[object]) -> str:
            pairs = zip(cells, styles, strict=True)
            return f"<tr>{''.join(_tag(name, _spell(cell), style) for cell, style in pairs)}</tr>\n"

        body = "".join(row("td", cells) for cells in frame.itertuples(index=False))
        table = f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"
        self._parts.append(f'<div class="scroll">{table}</div>')

    def figure(self, caption: str, draw: Callable[[Axes], object]) -> None:
        """Add what `draw` puts on the axes that it is given."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4.6), layout="constrained")
        draw(figure.subplots())
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=150)
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        image = f'<img alt="{escape(caption)}" src="{source}">'
        self._parts.append(f"<figure>{image}{_tag('figcaption', caption)}</figure>")

    def write(self, path: FilePath) -> None:
        page = _PAGE.format(title=escape(self._title), style=_STYLE, body="\n".join(self._parts))
        write_atomically(path, page)


def _tag(name: str, text: object, style: str = "") -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(str(text))}</{name}>"


def _spell(cell: object) -> str:
    if cell is None or cell is pd.NA or cell != cell:
        return ""
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
