"""GEO series matrix files."""

from __future__ import annotations

from typing import Any

import pandas as pd

from .layout import fixed_layout
from .sheet import split_lines
from .table import Table, typed_series
from .text import FileError, FilePath, tidy

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_FIELDS = {"!Sample_title": "title", "!Sample_source_name_ch1": "source_name"}


def is_series_matrix(lines: list[str]) -> bool:
    first = next(line for line in lines if not line.isspace())
    return first.lower().startswith(("!series_", "!sample_"))


def parse_series_matrix(path: FilePath, lines: list[str]) -> Table:
    begin, end = (_find_marker(path, lines, marker) for marker in (_BEGIN, _END))
    if end - begin < 3:
        raise FileError(
            path,
            "has no expression values; GEO may keep them in a supplementary file",
        )
    sheet = split_lines(path, lines[begin + 1 : end], "\t", first_line=begin + 2)
    table = Table(fixed_layout(sheet), "rows")
    for name, values in parse_characteristics(path, lines).items():
        table.annotations[str(name)] = values.reindex(table.samples)
    return table


def parse_characteristics(path: FilePath, lines: list[str]) -> pd.DataFrame:
    """The title, source and each ``key: value`` characteristic, by sample accession."""
    rows = [
        [tidy(cell.strip().strip('"')) for cell in line.split("\t")]
        for line in lines
        if line.startswith("!Sample_")
    ]
    ids = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
    ids = [accession for accession in ids if accession]
    if not ids or len(set(ids)) < len(ids):
        raise FileError(path, "needs a line !Sample_geo_accession that names each sample once")
    fields: dict[str, list[str]] = {}
    for label, *cells in rows:
        # Where a sample lacks a characteristic the later ones move up, so each cell gives its key.
        for i, cell in enumerate(cells[: len(ids)]):
            if field := _field(label, cell):
                fields.setdefault(field[0], [""] * len(ids))[i] = field[1]
    samples: pd.Index[Any] = pd.Index(ids, name="sample")
    return pd.DataFrame(
        {name: typed_series(v, samples, name) for name, v in fields.items()}, samples
    )


def _field(label: str, cell: str) -> tuple[str, str] | None:
    if label in _FIELDS:
        return _FIELDS[label], cell
    if not cell or not label.startswith("!Sample_characteristics"):
        return None
    key, colon, value = cell.partition(":")
    channel = "" if label.endswith("ch1") else f" ({label[-3:]})"
    return (key.strip() + channel, value.strip()) if colon else ("characteristics" + channel, cell)


def _find_marker(path: FilePath, lines: list[str], marker: str) -> int:
    for number, line in enumerate(lines):
        if line.startswith(marker):
            return number
    raise FileError(path, f"has no line {marker}; is the file cut short?")
