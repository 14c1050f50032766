"""Writes the measurements into docs/performance.md, around the text of page.md."""

import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from rbridge_r import session

from . import timing
from .growth import SHAPES, Scaling
from .timing import Reading, Row

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
DRAWN = "Problems drawn from a seed"
_HEADERS: dict[type, list[str]] = {
    Row: ["Work", "Data", "rbridge", "Peer", "Its time", "Ratio", "Accuracy"],
    Reading: ["Work", "Measured", "Note"],
    Scaling: ["Method", *SHAPES],
}
_RATIO = re.compile(r"\| (?:over |\*\*)?([\d.,]+)x\** \|")


def cells(result: Any) -> list[str]:
    """Return one result's line of its table."""
    if isinstance(result, Row):
        return timing.cells(result)
    if isinstance(result, Reading):
        return [result.work, f"{result.value:.3g} {result.unit}", result.note]
    sizes = zip(result.seconds, result.megabytes, strict=True)
    return [result.work, *(f"{timing.as_time(seconds)}, {size:.0f} MB" for seconds, size in sizes)]


def _line(row: Sequence[str]) -> str:
    return f"| {' | '.join(row)} |"


def _section(title: str, results: Sequence[Any]) -> str:
    header = _HEADERS[type(results[0])]
    table = "\n".join(map(_line, [header, ["---"] * len(header), *map(cells, results)]))
    return f"{timing.summary(results)}\n\n{table}" if title == DRAWN else table


def _updated(table: str, results: Sequence[Any]) -> str:
    """Put results in place of the rows with the same work and data. New ones go last."""
    lines, named_by = table.splitlines(), 2 if isinstance(results[0], Row) else 1
    for name, same in groupby(map(cells, results), lambda row: _line(row[:named_by])):
        old = [k for k, line in enumerate(lines) if line.startswith(name)]
        if old:
            lines[old[0] : old[-1] + 1] = map(_line, same)
        else:
            lines += map(_line, same)
    return "\n".join(lines)


def _read_sections() -> dict[str, str]:
    """Return the measured sections of the present page."""
    found = re.findall(r"^## (.+)\n\n((?s:.*?))(?=\n\n## |\Z)", PAGE.read_text(), re.MULTILINE)
    headers = [_line(header) for header in _HEADERS.values()]
    return {title: text for title, text in found if any(header in text for header in headers)}


def _plot(sections: dict[str, str]) -> None:
    found = {title: _RATIO.findall(text) for title, text in sections.items()}
    ratios = {
        title: [float(r.replace(",", "")) for r in each] for title, each in found.items() if each
    }
    figure = Figure(figsize=(8, 0.5 * len(ratios) + 1.2), layout="constrained")
    ax = figure.subplots()
    for height, row in enumerate(ratios.values()):
        heights = [height + 0.5 * (i / len(row) - 0.5) for i in range(len(row))]
        ax.plot(row, heights, "o", color="C0", alpha=0.7)
    ax.axvline(1, color="grey", linewidth=1)
    ax.set(xscale="log", xlabel="the fastest peer's time over rbridge's, one point a row")
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.invert_yaxis()
    ax.grid(axis="x", alpha=0.3)
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if platform.system() == "Linux" else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    ours = [f"{name} {version(name)}" for name in ("numba", "numpy", "pandas", "scikit-learn")]
    theirs = [
        f"{n} {session.version(n)}" for n in ("R", "glmnet", "grpreg", "SGL", "pcLasso", "cluster")
    ]
    processor = f"{names[0]} ({len(names)} cores)" if names else platform.processor()
    return ", ".join([processor, f"Python {platform.python_version()}", *ours, *theirs])


def write_page(results: Iterable[tuple[str, Any]], peer_versions: str, update: bool) -> None:
    """Write the page and its plot from (section, result) pairs. Readings share one table.

    An ``update`` keeps the page's other rows. A draw always replaces the earlier one whole.
    """
    measured: dict[str, list[Any]] = {}
    for section, result in sorted(results, key=lambda pair: list(_HEADERS).index(type(pair[1]))):
        title = "Waits and memory" if isinstance(result, Reading) else section
        measured.setdefault(title, []).append(result)
    sections = _read_sections() if update else {}
    for title, rows in measured.items():
        keeps = title in sections and title != DRAWN
        sections[title] = _updated(sections[title], rows) if keeps else _section(title, rows)
    _plot(sections)
    tables = "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())
    text = Path(__file__).with_suffix(".md").read_text()
    machine = ", ".join(filter(None, [_machine(), peer_versions]))
    PAGE.write_text(text.format(machine=machine, tables=tables))
