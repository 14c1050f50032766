"""Find the table in a sheet: its header line, its body, and the column that names its rows."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Ints
from .cells import BLANK, NUMBER, TEXT, Kinds
from .orientation import GENE_HEADER, SAMPLE_HEADER
from .sheet import Sheet
from .text import FileError, note

# In order of preference: one patient may give several samples.
_ID_HEADERS = (
    re.compile(r"(?i)sample([ ._-]?id)?"),
    SAMPLE_HEADER,
    GENE_HEADER,
    re.compile(r"(?i)id|name|row[ ._]?names?"),
)
_NO_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+")
_SUMMARY_NAME = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average")


@dataclass(frozen=True)
class Layout:
    """Where a table's body lies in a sheet, and what its rows and columns are called."""

    sheet: Sheet
    rows: Ints
    columns: Ints
    column_names: list[str]
    row_names: list[str] | None = None
    corner: str = ""  # the header of the column that holds the row names

    def kinds(self) -> Kinds:
        return cut(self.sheet.kinds, self.rows, self.columns)

    def row(self, position: int) -> list[str]:
        cells = self.sheet.row(self.rows[position])
        return [cells[j] for j in self.columns]

    def column(self, position: int) -> list[str]:
        cells = self.sheet.column(self.columns[position])
        return [cells[i] for i in self.rows]

    def keep_columns(self, kept: Flags) -> Layout:
        names = [name for name, keep in zip(self.column_names, kept, strict=True) if keep]
        return replace(self, columns=self.columns[kept], column_names=names)

    def name_rows_by(self, position: int) -> Layout:
        rest = self.keep_columns(np.arange(len(self.columns)) != position)
        return replace(rest, row_names=self.column(position), corner=self.column_names[position])


def cut(array: NDArray[Any], rows: Ints, columns: Ints) -> NDArray[Any]:
    """Take rows and columns: a view where they are runs, as they are in a clean file."""
    return array[_as_slice(rows)][:, _as_slice(columns)]


def _as_slice(index: Ints) -> slice | Ints:
    is_run = len(index) and (np.diff(index) == 1).all()
    return slice(index[0], index[-1] + 1) if is_run else index


def find_layout(sheet: Sheet, variables: Collection[str] = ()) -> Layout:
    """Locate the table. A column that is one of the `variables` is not taken for row names."""
    layout = _find_body(sheet)
    position = _row_name_column(layout, variables)
    if position is not None:
        layout = _without_summary_row(layout.name_rows_by(position))
    return _require_column_names(layout)


def fixed_layout(sheet: Sheet) -> Layout:
    """Locate the table of a format whose first column always names the rows."""
    return _require_column_names(_find_body(sheet).name_rows_by(0))


def _require_column_names(layout: Layout) -> Layout:
    sheet = layout.sheet
    named = np.array([name != "" for name in layout.column_names], bool)
    for j in layout.columns[~named]:
        if not _counts_rows(layout, j):
            row = layout.rows[np.argmax(sheet.kinds[layout.rows, j] != BLANK)]
            raise FileError(
                sheet.path,
                f"line {sheet.lines[row]} has a value in column {j + 1}, which has no name",
            )
    if not named.any():
        raise FileError(sheet.path, "has only one column; separate cells by commas or tabs")
    return layout.keep_columns(named)


def _find_body(sheet: Sheet) -> Layout:
    """Split header from body, leaving out titles and wholly empty rows and columns."""
    filled = sheet.kinds != BLANK
    rows = _without_footnotes(sheet, np.flatnonzero(filled.any(axis=1)))
    if len(rows) < 2:
        raise FileError(sheet.path, "needs a header line and at least one line of values")
    start = _header_position(sheet, rows, filled)
    header, body = rows[start], rows[start + 1 :]
    if not len(body):
        raise FileError(sheet.path, f"has no values below the header on line {sheet.lines[header]}")
    if start:
        note(sheet.path, f"skipped what stands above the header on line {sheet.lines[header]}")
    names = ["" if _NO_NAME.fullmatch(name) else name for name in sheet.row(header)]
    used = filled[body[0] : body[-1] + 1].any(axis=0)
    if _lacks_corner(sheet, header, body, names[0], used):
        names = ["", *names[:-1]]
    _check_header(sheet, header, names)
    named = np.array([name != "" for name in names])
    _check_lengths(sheet, body, int(np.flatnonzero(named).max(initial=0)) + 1)
    columns = np.flatnonzero(used | named)
    return Layout(sheet, body, columns, [names[j] for j in columns])


def _check_lengths(sheet: Sheet, body: Ints, needed: int) -> None:
    if len(short := body[sheet.lengths[body] < needed]):
        raise FileError(
            sheet.path,
            f"line {sheet.lines[short[0]]} stops after column {sheet.lengths[short[0]]}, before "
            "the header does; is the file cut short, or is that line no part of the table?",
        )


def _without_footnotes(sheet: Sheet, rows: Ints) -> Ints:
    """A footnote is a phrase that stands alone below the table."""
    end = len(rows)
    while end > 2:
        cells = [cell for cell in sheet.row(rows[end - 1]) if cell]
        if len(cells) != 1 or " " not in cells[0]:
            break
        end -= 1
    if end < len(rows):
        note(sheet.path, f"skipped what stands below the table, from line {sheet.lines[rows[end]]}")
    return rows[:end]


def _header_position(sheet: Sheet, rows: Ints, filled: Flags) -> int:
    """The first row that is about as full as the table; titles and comments are sparser."""
    spread = rows[:: len(rows) // 200 + 1]
    width = np.sort(filled[spread].sum(axis=1))[-1 - len(spread) // 10]
    for position, row in enumerate(rows[:-1]):
        count = filled[row].sum()
        if sheet.row(row)[0].startswith("#") and count < width:
            continue
        below = rows[position + 1]
        has_numbers = (sheet.kinds[below] == NUMBER).any()
        if 2 * count > width and count >= min(3, width):
            # A title with commas in it may be that full too.
            headed = [_is_id_header(sheet.row(each)[0]) for each in (row, below)]
            return position + (headed == [False, True] and not has_numbers)
        # In a narrow table, a header whose first name is missing is as sparse as a title.
        if count == width - 1 and (has_numbers or not filled[row, 0]):
            return position
    return 0


def _lacks_corner(sheet: Sheet, header: int, body: Ints, first: str, used: Flags) -> bool:
    """R's write.table gives the row names no header cell at all."""
    length = sheet.lengths[header]
    one_longer = (sheet.lengths[body] == length + 1).all() and used[length]
    return bool(one_longer and first and not _is_id_header(first))


def _check_header(sheet: Sheet, header: int, names: list[str]) -> None:
    """Names may be numbers, as gene ids often are, but then the first must say what they are."""
    kinds = sheet.kinds[header]
    if (kinds == NUMBER).sum() >= max(1, (kinds == TEXT).sum()):
        values = sheet.values[header, kinds == NUMBER]
        counts_up = len(values) > 2 and (np.diff(values) == 1).all()
        if names[0] and not counts_up and not any(map(_is_id_header, names)):
            raise FileError(
                sheet.path,
                f"line {sheet.lines[header]} should name the columns, but holds numbers; if they "
                "are the names, call the first column 'sample' or 'gene'",
            )


def _row_name_column(layout: Layout, variables: Collection[str]) -> int | None:
    first_name, first = layout.column_names[0], layout.columns[0]
    if not first_name and not _counts_rows(layout, first):
        return 0
    taken = {name.casefold() for name in variables}
    free = [j for j, name in enumerate(layout.column_names) if name.casefold() not in taken]
    for pattern in _ID_HEADERS:
        for j in free:
            if pattern.fullmatch(layout.column_names[j]) and (j == 0 or _is_id_like(layout, j)):
                return j
    leading = 0 if first_name else 1
    if leading in free:
        is_text = (layout.sheet.kinds[layout.rows, layout.columns[leading]] == TEXT).any()
        if is_text and _is_id_like(layout, leading):
            return leading
    return None if first_name else 0


def _is_id_like(layout: Layout, position: int) -> bool:
    """Ids are no decimal fractions, and most of them are distinct."""
    numbers = layout.sheet.values[layout.rows, layout.columns[position]]
    distinct = len(set(layout.column(position)))
    return 2 * distinct > len(layout.rows) and not (np.nan_to_num(numbers) % 1).any()


def _is_id_header(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _ID_HEADERS)


def _counts_rows(layout: Layout, column: int) -> bool:
    """Whether a column holds only the row numbers that R and pandas write."""
    values = layout.sheet.values[layout.rows, column]
    return bool(
        column == 0 and values[0] in (0, 1) and (values == values[0] + np.arange(len(values))).all()
    )


def _without_summary_row(layout: Layout) -> Layout:
    names = layout.row_names
    if not names or len(names) < 2 or not _SUMMARY_NAME.fullmatch(names[-1]):
        return layout
    note(layout.sheet.path, f"left out the last row, {names[-1]!r}")
    return replace(layout, rows=layout.rows[:-1], row_names=names[:-1])
