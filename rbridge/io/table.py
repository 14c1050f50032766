"""A file's table with samples in rows, from which genes and single variables are drawn."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from .cells import NUMBER, TEXT, Kinds, parse_words
from .layout import Layout, cut
from .orientation import Orientation
from .text import FileError, FilePath, Spellings, note, some

# Numeric columns that describe genes, and would otherwise pass for samples.
_GENE_ANNOTATION = re.compile(
    r"(?i)(entrez|ncbi|gene|probe|locus)[ ._-]?(gene)?[ ._-]?(id)?|id|description|strand"
    r"|chr(om(osome)?)?([ ._]name)?|(gene[ ._]?)?(start|end|stop|length)([ ._]position)?"
    r"|total|sum|mean|average"
)
_MISSPELT_NUMBER = re.compile(r"[(<>+−-]*\d[\d.,'\s]*[-)%]?")
_NO_GENE = {"", "NA", "---", "?"}


@dataclass(frozen=True)
class Table:
    """Samples by variables. A variable is checked only when it is asked for."""

    layout: Layout
    genes_in: Orientation
    # What the format holds about each sample apart from the table, such as GEO's characteristics.
    annotations: dict[str, pd.Series[Any]] = field(default_factory=dict)

    @property
    def path(self) -> FilePath:
        return self.layout.sheet.path

    @cached_property
    def samples(self) -> pd.Index[Any]:
        layout = self.layout
        ids = layout.column_names if self.genes_in == "rows" else layout.row_names
        if ids is None:
            return pd.RangeIndex(1, len(layout.rows) + 1, name="sample")
        if "" in ids:
            line = layout.sheet.lines[layout.rows[ids.index("")]]
            raise FileError(
                self.path, f"line {line} has no sample id; fill it in or delete the line"
            )
        if repeated := _repeated(ids):
            raise FileError(self.path, f"sample ids must be distinct, but {some(repeated)} recur")
        return pd.Index(ids, name="sample")

    @property
    def names(self) -> list[str]:
        return (
            (self.layout.row_names or []) if self.genes_in == "rows" else self.layout.column_names
        )

    @cached_property
    def text_names(self) -> list[str]:
        """The variables that hold more words than numbers."""
        return [self.names[j] for j in np.flatnonzero(self._is_text & ~self._among(_NO_GENE))]

    def find(self, name: str) -> str | None:
        return self._spellings.find(name)

    def require(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            choices = some(dict.fromkeys([*self.annotations, *self.text_names, *self.names]), 12)
            raise FileError(self.path, f"has no variable {name!r}; it has {choices}")
        return found

    def variable(self, name: str) -> pd.Series[Any]:
        """One variable: as text if any cell is text, and otherwise as numbers."""
        found = self.require(name)
        if found in self.annotations:
            return self.annotations[found]
        if self.names.count(found) > 1:
            raise FileError(self.path, f"has more than one variable called {found!r}")
        j = self.names.index(found)
        if (self._kinds[:, j] == TEXT).any():
            return typed_series(self._words(j), self.samples, found)
        return pd.Series(self._numbers(np.array([j]))[:, 0], self.samples, name=found)

    def genes(self, exclude: Collection[str] = ()) -> pd.DataFrame:
        """All the numeric variables."""
        nameless = self._among(_NO_GENE)
        if nameless.any():
            note(self.path, f"left out {nameless.sum()} genes that have no name")
        wanted = ~nameless & ~self._among({self.find(name) for name in exclude})
        if not (wanted & ~self._is_text).any():
            raise FileError(self.path, "has no numeric columns or rows to use as genes")
        return self._frame(np.flatnonzero(wanted & ~self._is_text))

    def select(self, names: Sequence[str]) -> pd.DataFrame:
        """These variables, which must be numeric; nothing else in the file matters."""
        found = [self.find(name) for name in names]
        if lacking := [name for name, own in zip(names, found, strict=True) if own is None]:
            raise FileError(
                self.path,
                f"lacks {len(lacking)} of the {len(names)} genes needed: {some(lacking, 20)}",
            )
        frame = self._frame(np.flatnonzero(self._among(found)))
        return frame[found].set_axis(list(names), axis=1)

    def _frame(self, positions: Ints) -> pd.DataFrame:
        all_names = self.names
        names = [all_names[j] for j in positions]
        frame = pd.DataFrame(self._numbers(positions), self.samples, names, copy=False)
        if repeated := _repeated(names):
            note(self.path, f"averaged the repeats of {len(repeated)} genes: {some(repeated)}")
            frame = frame.T.groupby(level=0, sort=False).mean().T
        return frame

    def _numbers(self, positions: Ints) -> Floats:
        values: Floats = self._cut(self.layout.sheet.values, positions)
        if np.isfinite(values).all():
            return values
        wrong = (self._cut(self.layout.sheet.kinds, positions) == TEXT) | np.isinf(values)
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            self._refuse_cell(i, positions[j])
        return values

    def _refuse_cell(self, i: int, j: int) -> NoReturn:
        row = self.layout.rows[j if self.genes_in == "rows" else i]
        raise FileError(
            self.path,
            f"line {self.layout.sheet.lines[row]} has {some([self._words(j)[i]])} for "
            f"{self.names[j]!r} in sample {self.samples[i]}; write a finite number such as "
            "-1234.5, or NA if it is missing",
        )

    def _cut(self, array: Any, positions: Ints) -> Any:
        rows, columns = self.layout.rows, self.layout.columns
        if self.genes_in == "rows":
            return cut(array, rows[positions], columns).T
        return cut(array, rows, columns[positions])

    def _words(self, j: int) -> list[str]:
        return self.layout.row(j) if self.genes_in == "rows" else self.layout.column(j)

    def _among(self, names: Iterable[str | None]) -> Flags:
        chosen = set(names)
        return np.array([name in chosen for name in self.names], bool)

    @cached_property
    def _kinds(self) -> Kinds:
        return self.layout.kinds().T if self.genes_in == "rows" else self.layout.kinds()

    @cached_property
    def _is_text(self) -> Flags:
        return _are_text(self._kinds, self._words)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings([*self.names, *self.annotations])


def without_gene_annotations(layout: Layout) -> Layout:
    """Leave out the columns of a table with genes in rows that are not samples."""
    known = np.array([bool(_GENE_ANNOTATION.fullmatch(name)) for name in layout.column_names], bool)
    dropped = known | _are_text(layout.kinds(), layout.column)
    if dropped.all():
        raise FileError(layout.sheet.path, "has no numeric columns to use as samples")
    if dropped.any():
        names = some(layout.keep_columns(dropped).column_names)
        note(layout.sheet.path, f"left out columns that describe the genes: {names}")
    return layout.keep_columns(~dropped)


def _are_text(kinds: Kinds, cells: Callable[[int], list[str]]) -> Flags:
    """Which columns hold words, as opposed to numbers with faults that must be reported."""
    is_text: Flags = kinds.max(axis=0, initial=0) == TEXT
    for j in np.flatnonzero(is_text).tolist():
        n_numbers = np.count_nonzero(kinds[:, j] == NUMBER)
        if n_numbers >= np.count_nonzero(kinds[:, j] == TEXT):
            is_text[j] = False
            continue
        words = set(compress(cells(j), kinds[:, j] == TEXT))
        is_placeholder = n_numbers > 0 and len(words) == 1  # such as <LOD
        is_text[j] = not (is_placeholder or all(map(_MISSPELT_NUMBER.fullmatch, words)))
    return is_text


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def typed_series(words: Sequence[str], samples: pd.Index[Any] | None, name: str) -> pd.Series[Any]:
    """An annotation as numbers if every value that is present is one, and otherwise as text."""
    values, kinds = parse_words(words)
    if (kinds == TEXT).any():
        return pd.Series(words, samples, name=name).where(kinds >= NUMBER)
    return pd.Series(values, samples, name=name)
