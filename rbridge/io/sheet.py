"""A rectangle of cells, before any meaning is given to it, and how text is cut into one."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from .cells import BLANK, Kinds, parse_rows
from .text import FileError, FilePath, check_cells, tidy

# Stands in for a separator inside a cell.
_HIDDEN = "\x00"
# Text is parsed in blocks whose work stays in the processor's cache.
_BLOCK_CHARACTERS = 1 << 20
_MOST_THREADS = 4
_POINT_NUMBER = re.compile(r"[+−-]?\d*\.\d+([eE][+-]?\d+)?")
_COMMA_NUMBER = re.compile(r"[+−-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")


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
    values, kinds, lengths = _parse_in_blocks(
        path, _with_decimal_points(path, rows, separator), separator
    )

    def shown(cell: str) -> str:
        return tidy(cell.replace(_HIDDEN, separator))

    def row(i: int) -> list[str]:
        return [*map(shown, rows[i].split(separator)), *[""] * (values.shape[1] - lengths[i])]

    @lru_cache(maxsize=2)  # the names are asked for several times
    def column(j: int) -> list[str]:
        return [shown("".join(line.split(separator, j + 1)[j : j + 1])) for line in rows]

    return Sheet(path, values, kinds, np.array(list(numbered)), lengths, row, column)


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that occurs equally often on the most lines."""
    filled = [line for line in lines if not line.isspace()]
    sample = [re.sub(r'"[^"]*"', "", line) for line in filled[:10] + filled[10:][-10:]]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in sample if separator in line)
        return max(counts.values(), default=0)

    best = max("	;,", key=agreement)
    return best if agreement(best) >= min(2, len(sample)) else " "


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
            cells = []
        # A quote that is left open swallows whole rows, up to the next quote in the file.
        if not cells or any("\n" in c and c.count(separator) >= len(cells) - 1 > 0 for c in cells):
            raise FileError(path, f"line {number} has a quote that is not closed")
        head = separator.join(cell.replace(separator, _HIDDEN) for cell in cells)
        yield number, head + line[end:] if end > 0 else head


def _with_decimal_points(path: FilePath, rows: list[str], separator: str) -> list[str]:
    """Turn decimal commas into points, unless all the commas could mark thousands."""
    comma = _HIDDEN if separator == "," else ","
    spread = rows[:: len(rows) // 50 + 1] + rows[-1:]
    cells = [
        cell.strip().replace(comma, ",")
        for row in spread
        for cell in row.split(separator, 200)[:200]
    ]
    commas = list(filter(_COMMA_NUMBER.fullmatch, cells))
    points = list(filter(_POINT_NUMBER.fullmatch, cells))
    counts = 3 * sum(map(str.isdecimal, cells)) > len(points) > 0 == len(commas)
    if separator == ";" and counts and all(map(_THOUSANDS.fullmatch, points)):
        raise FileError(path, f"{points[0]} may mean thousands; save without thousands marks")
    certain = separator == ";" or not all(map(_THOUSANDS.fullmatch, commas))
    if not certain or len(commas) <= len(points):
        return rows
    # Beside decimal commas, 1.234 may mean a thousand: it becomes text, and is reported as such.
    return [row.replace(".", ":").replace(comma, ".") for row in rows]


def _parse_in_blocks(path: FilePath, rows: list[str], separator: str) -> tuple[Floats, Kinds, Ints]:
    """The value and kind of each cell, with short rows padded, and the length of each row."""
    values, kinds = np.empty((len(rows), 0)), np.empty((len(rows), 0), np.uint8)
    lengths = np.empty(len(rows), np.int64)
    step = _BLOCK_CHARACTERS * len(rows) // (sum(map(len, rows)) + 1) + 1
    blocks = [slice(start, start + step) for start in range(0, len(rows), step)]
    for block, parsed in zip(blocks, _parse_on_threads(rows, blocks, separator), strict=True):
        start, (block_values, block_kinds, lengths[block]) = block.start, parsed
        width = max(values.shape[1], int(lengths[block].max()))
        if width > values.shape[1]:
            check_cells(path, len(rows) * width)
            values, kinds = _widen(values, width, start, np.nan), _widen(kinds, width, start, BLANK)
        if len(block_values) == values[block].size:
            values[block], kinds[block] = (
                block_values.reshape(-1, width),
                block_kinds.reshape(-1, width),
            )
        else:
            present = np.arange(width) < lengths[block, None]
            values[block], kinds[block] = np.nan, BLANK
            values[block][present], kinds[block][present] = block_values, block_kinds
    return values, kinds, lengths


def _parse_on_threads(
    rows: list[str], blocks: list[slice], separator: str
) -> Iterator[tuple[Floats, Kinds, Ints]]:
    """Use as many threads as Arrow would, which OMP_NUM_THREADS limits.

    Not `run_jobs`: under a caller's joblib backend, that would send the file to a cluster.
    """
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        yield from pool.map(lambda block: parse_rows(rows[block], separator), blocks)


def _widen(array: NDArray[Any], width: int, rows_done: int, blank: float) -> NDArray[Any]:
    wider = np.empty((len(array), width), array.dtype)
    wider[:rows_done] = blank
    wider[:rows_done, : array.shape[1]] = array[:rows_done]
    return wider
