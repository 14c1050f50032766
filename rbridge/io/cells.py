"""Tell numbers from text and from missing values, for many cells at once."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Flags, Floats

Kinds: TypeAlias = NDArray[np.uint8]
Strings: TypeAlias = Any  # an unsliced Arrow array of large strings, without nulls

BLANK, MISSING, NUMBER, TEXT = range(4)

_MISSING_WORDS = ["na", "n/a", "#n/a", "<na>", "nan", "null", "missing"]
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"


def parse_cells(cells: Strings) -> tuple[Floats, Kinds]:
    """Return each cell's value (NaN unless it is a number) and its kind."""
    plain = _look_plain(cells)
    try:
        values = _cast(cells, plain)
    except pa.ArrowInvalid:
        values, plain = np.empty(len(cells)), np.zeros(len(cells), bool)
    kinds = np.full(len(cells), NUMBER, np.uint8)
    rest = np.flatnonzero(~plain)
    values[rest], kinds[rest] = _parse_slowly(cells.take(rest))
    return values, kinds


def _look_plain(cells: Strings) -> Flags:
    """Screen by the first and last byte, which spares nearly all cells the regular expression."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1)
    if not bounds[-1]:
        return np.zeros(len(cells), bool)
    characters = np.frombuffer(data, np.uint8)
    first = characters.take(bounds[:-1], mode="clip")
    last = characters.take(bounds[1:] - 1, mode="clip")
    # In ASCII, the signs and the point stand just below the digits.
    plain: Flags = (first - ord("+") <= ord("9") - ord("+")) & (last - ord("0") <= 9)
    return plain & (bounds[1:] > bounds[:-1])


def _parse_slowly(cells: Strings) -> tuple[Floats, Kinds]:
    cells = pc.replace_substring(pc.ascii_lower(pc.utf8_trim_whitespace(cells)), "−", "-")
    is_number = np.asarray(pc.match_substring_regex(cells, _NUMBER))
    is_missing = np.asarray(pc.is_in(cells, pa.array(_MISSING_WORDS)))
    is_blank = np.asarray(pc.equal(cells, ""))
    kinds = np.select([is_number, is_missing, is_blank], [NUMBER, MISSING, BLANK], TEXT)
    return np.where(is_number, _cast(cells, is_number), np.nan), kinds.astype(np.uint8)


def _cast(cells: Strings, chosen: Flags) -> Floats:
    """Convert the chosen cells, by marking the others as null in place of copying these out."""
    validity = pa.py_buffer(np.packbits(chosen, bitorder="little"))
    masked = pa.Array.from_buffers(cells.type, len(cells), [validity, *cells.buffers()[1:]])
    return np.frombuffer(masked.cast(pa.float64()).buffers()[1], count=len(cells)).copy()
