"""A table with samples in rows, from which genes and single variables are drawn."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from ..spelling import changed_by_spreadsheet, match_names
from .grid import Grid
from .layout import text_columns
from .text import FileError, FilePath, note, some, tidy

_NO_GENE = {"", "NA", "---", "?"}
_DAY_NUMBER = re.compile(r"\d{5}")  # a date, as a spreadsheet counts days
_GDC_PREFIXES = ("cases", "project", "demographic", "diagnoses", "treatments", "samples")


@dataclass
class Table:
    """Samples by variables. A variable is checked only when it is asked for."""

    grid: Grid
    # What the format holds about each sample apart from the table, such as GEO's characteristics.
    annotations: dict[str, pd.Series[Any]] = field(default_factory=dict)
    index: pd.Index[Any] | None = None  # a frame's own, which is kept as it is

    @property
    def path(self) -> FilePath:
        return self.grid.path

    @cached_property
    def samples(self) -> pd.Index[Any]:
        """The ids, which may repeat, or else numbers from 1."""
        grid = self.grid
        if self.index is not None:
            return self.index
        if grid.row_names is None:
            return pd.RangeIndex(1, len(grid.values) + 1, name="sample")
        if "" in grid.row_names:
            at = grid.row_names.index("")
            where = "a column" if grid.transposed else f"line {grid.lines[at]}"
            raise FileError(self.path, f"{where} has no sample id; fill it in or delete it")
        return pd.Index(grid.row_names, name="sample")

    def require_distinct_samples(self) -> None:
        if len(repeated := self.samples[self.samples.duplicated()].unique()):
            raise FileError(self.path, f"sample ids must be distinct, but {some(repeated)} recur")

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.annotations, *self.text_names, *self.grid.names]))

    @cached_property
    def text_names(self) -> list[str]:
        """The variables that hold more words than numbers."""
        return [n for n in compress(self.grid.names, text_columns(self.grid)) if n not in _NO_GENE]

    def find(self, name: str) -> str | None:
        """A variable's name as it is spelt here. The GDC's need not have their prefix."""
        name = tidy(name)
        if found := match_names([name], self.names).get(name):
            return found
        prefixed = (f"{prefix}.{name}" for prefix in _GDC_PREFIXES)
        return next((own for own in prefixed if own in self.names), None)

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            choices = some(self.names, most=12)
            raise FileError(self.path, f"has no variable {name!r}; it has {choices}")
        return found

    def variable(self, name: str) -> pd.Series[Any]:
        """One variable, by its own name. Columns that share the name must agree."""
        if name in self.annotations:
            return self.annotations[name].set_axis(self.samples).rename(name)
        values, *others = (self.grid.series(j) for j, n in enumerate(self.grid.names) if n == name)
        for other in others:
            if (values.astype(object).ne(other) & values.notna() & other.notna()).any():
                raise FileError(self.path, f"has more than one variable called {name!r}")
            values = other if values.isna().all() else values.where(values.notna(), other)
        return values.set_axis(self.samples)

    def genes(self, exclude: Collection[str] = (), needed: Collection[str] | None = None) -> Any:
        """The numeric variables, as a frame. Given those `needed`, faulty others are left out."""
        if nameless := [name for name in self.grid.names if name in _NO_GENE]:
            note(self.path, f"left out {len(nameless)} genes that have no name")
        excluded = {*exclude, *self.text_names}.difference(needed or ())
        grid = self.grid.without([*excluded, *nameless])
        if not grid.names and needed is None:
            raise FileError(self.path, "has no numeric columns or rows to use as genes")
        if not np.isfinite(grid.values).all():
            wrong = grid.is_word(slice(None)) | np.isinf(grid.values)
            kept = needed is None or np.isin(grid.names, list(needed))
            if (wrong & kept).any():
                raise self._no_number(grid, *np.argwhere(wrong & kept)[0])
            grid = grid.keep_columns(~wrong.any(axis=0))
        if len(set(grid.names)) == len(grid.names):
            return pd.DataFrame(grid.values, self.samples, grid.names, copy=False)
        frame = pd.DataFrame(grid.values, self.samples, self._kept_apart(grid.names), copy=False)
        if len(repeated := frame.columns[frame.columns.duplicated()].unique()):
            note(self.path, f"averaged the repeats of {len(repeated)} genes: {some(repeated)}")
            return averaged(frame)
        return frame

    def _no_number(self, grid: Grid, i: int, j: int) -> FileError:
        line, cell = grid.lines[j if grid.transposed else i], some([grid.column(j)[i]])
        where = f"line {line} " if self.index is None else ""  # a frame has no lines
        return FileError(
            self.path,
            f"{where}has {cell} for {grid.names[j]!r} in sample {self.samples[i]}; "
            "write a finite number such as -1234.5, or NA if it is missing",
        )

    def _kept_apart(self, names: list[str]) -> list[str]:
        """Number the repeats of a name that a spreadsheet has made, as they are different genes."""
        repeated = [name for name, times in Counter(names).items() if times > 1]
        made = set(filter(changed_by_spreadsheet, repeated))
        if 2 * sum(map(str.isdecimal, names)) < len(names):  # the genes are named by symbols
            made.update(filter(_DAY_NUMBER.fullmatch, repeated))
        if made:
            listed = some(sorted(made))
            note(self.path, f"numbered the genes that a spreadsheet has given one name: {listed}")
        counters = {name: count(1) for name in made}
        return [f"{name} ({next(counters[name])})" if name in made else name for name in names]


def averaged(frame: pd.DataFrame) -> pd.DataFrame:
    """Average the columns that share a name."""
    return frame.T.groupby(level=0, sort=False).mean().T


def one_value_each(values: pd.Series[Any]) -> tuple[pd.Series[Any], list[Any]]:
    """Merge the rows of each id. Also return the ids whose rows disagree; a gap agrees with all."""
    if values.index.is_unique:
        return values, []
    rows = values.groupby(level=0, sort=False)
    counts = rows.nunique()
    return rows.first(), counts.index[counts > 1].tolist()
