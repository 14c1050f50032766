"""Tell numbers from text and from missing values, for many cells at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Ints

Kinds: TypeAlias = NDArray[np.uint8]
Strings: TypeAlias = Any  # an unsliced Arrow array of large strings, without nulls

BLANK, MISSING, NUMBER, TEXT = range(4)

_MISSING_WORDS = ["na", "n/a", "#n/a", "<na>", "nan", "null", "missing"]
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"


def parse_words(words: Sequence[str]) -> tuple[Floats, Kinds]:
    """Return each word's value (NaN unless it is a number) and its kind."""
    return _parse_slowly(pa.array(words, pa.large_string()))


def parse_rows(rows: Sequence[str], separator: str) -> tuple[Floats, Kinds, Ints]:
    """Do the same for every cell of delimited rows, and count each row's cells."""
    encoded = [row.encode() for row in rows]
    text = separator.encode().join([*encoded, b""])
    characters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(characters == ord(separator))
    lengths = np.diff(ends.searchsorted(np.cumsum([len(row) + 1 for row in encoded])), prepend=0)
    # Cells and separators alternate in one array that lies over the text, so none is copied.
    offsets = np.zeros(2 * len(ends) + 1, np.int64)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    pieces = pa.Array.from_buffers(pa.large_string(), 2 * len(ends), buffers)

    plain = np.zeros(len(pieces), bool)
    plain[::2] = _look_plain(characters.take(offsets[:-1:2]), characters.take(ends - 1))
    try:
        values = _cast(pieces, plain)[::2]
    except pa.ArrowInvalid:
        values, plain[:] = np.empty(len(ends)), False
    kinds = np.full(len(ends), NUMBER, np.uint8)
    rest = np.flatnonzero(~plain[::2])
    values[rest], kinds[rest] = _parse_slowly(pieces.take(2 * rest))
    return values, kinds, lengths


def _look_plain(first: NDArray[np.uint8], last: NDArray[np.uint8]) -> Flags:
    """Screen cells by their first and last byte, which spares most the regular expression."""
    # In ASCII, the signs and the point stand just below the digits.
    return (first - ord("+") <= ord("9") - ord("+")) & (last - ord("0") <= 9)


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
    return np.frombuffer(masked.cast(pa.float64()).buffers()[1], count=len(cells))
