"""A rectangle of cells, before any meaning is given to it, and how text is cut into one."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Floats, Ints
from .cells import Kinds, parse_cells
from .text import FileError, FilePath, check_cells, tidy

# Stands in for a separator inside a cell.
_HIDDEN = "\x00"
_BLOCK_CELLS = 1 << 16
_POINT_NUMBER = re.compile(r"[+−-]?\d*\.\d+([eE][+-]?\d+)?")
_COMMA_NUMBER = re.compile(r"[+−-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Sheet:
    """Every cell's value and kind. Text is fetched on demand, as few cells need it."""

    path: FilePath
    values: Floats
    kinds: Kinds
    lines: Ints  # each row's line in the file
    lengths: Ints  # how many cells each row has in the file
    row: Callable[[int], list[str]]
    column: Callable[[int], list[str]]


def split_lines(
    path: FilePath, lines: list[str], separator: str | None = None, first_line: int = 1
) -> Sheet:
    """Cut delimited text into cells, leaving out empty lines."""
    separator = separator or _find_separator(lines)
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    numbered = dict(_unquote(path, lines, separator, first_line))
    if not numbered:
        raise FileError(path, "has no table")
    rows = list(numbered.values())
    lengths = np.array([row.count(separator) + 1 for row in rows])
    width = int(lengths.max())
    check_cells(path, len(rows) * width)
    for i in np.flatnonzero(lengths < width):
        rows[i] += separator * (width - lengths[i])

    def shown(cell: str) -> str:
        return tidy(cell.replace(_HIDDEN, separator))

    return Sheet(
        path,
        *_parse_rows(_with_decimal_points(rows, separator), separator, width),
        lines=np.array(list(numbered)),
        lengths=lengths,
        row=lambda i: [shown(cell) for cell in rows[i].split(separator)],
        column=lambda j: [shown(row.split(separator, j + 1)[j]) for row in rows],
    )


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that occurs equally often on the most lines."""
    filled = [line for line in lines if not line.isspace()]
    sample = [re.sub(r'"[^"]*"', "", line) for line in filled[:10] + filled[10:][-10:]]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in sample if separator in line)
        return max(counts.values(), default=0)

    best = max("\t;,", key=agreement)
    return (
        best
        if 2 * sum(best in line for line in sample) >= len(sample) or agreement(best) > 1
        else " "
    )


def _unquote(
    path: FilePath, lines: list[str], separator: str, first_line: int
) -> Iterator[tuple[int, str]]:
    """Yield numbered rows that can be cut at every separator."""
    clean = (line.replace(_HIDDEN, "") if _HIDDEN in line else line for line in lines)
    numbered = enumerate(clean, first_line)
    for number, line in numbered:
        if '"' not in line:
            if line and not line.isspace():
                yield number, line
            continue
        # R quotes only the names, so the numbers after the last quote skip the csv module.
        end = line.find(separator, line.rfind('"')) if line.count('"') % 2 == 0 else -1
        source = [line[:end]] if end > 0 else chain([line], (more for _, more in numbered))
        try:
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise FileError(path, f"line {number} has a quote that is never closed") from None
        head = separator.join(cell.replace(separator, _HIDDEN) for cell in cells)
        yield number, head + line[end:] if end > 0 else head


def _with_decimal_points(rows: list[str], separator: str) -> list[str]:
    """Turn decimal commas into points, unless all the commas could mark thousands."""
    comma = _HIDDEN if separator == "," else ","
    spread = rows[:: len(rows) // 50 + 1] + rows[-1:]
    if not any(comma in row for row in spread):
        return rows
    cells = [
        cell.strip().replace(comma, ",") for row in spread for cell in row.split(separator)[:500]
    ]
    commas = list(filter(_COMMA_NUMBER.fullmatch, cells))
    points = list(filter(_POINT_NUMBER.fullmatch, cells))
    certain = separator == ";" or not all(map(_THOUSANDS.fullmatch, commas))
    if not certain or len(commas) <= len(points):
        return rows
    # Beside decimal commas, 1.234 may mean a thousand: it becomes text, and is reported as such.
    return [row.replace(".", ":").replace(comma, ".") for row in rows]


def _parse_rows(rows: list[str], separator: str, width: int) -> tuple[Floats, Kinds]:
    values = np.empty((len(rows), width))
    kinds = np.empty(values.shape, np.uint8)
    step = _BLOCK_CELLS // width + 1  # a block's work stays in the processor's cache
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        cells = pc.split_pattern(pa.array(rows[block], pa.large_string()), separator).values
        values[block], kinds[block] = (part.reshape(-1, width) for part in parse_cells(cells))
    return values, kinds
