"""Draw outcomes and covariates for a table's samples, from the table or from a second file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .table import Table
from .text import FileError, FilePath, Spellings, fold, note, require_one_spelling, some, suffix

# Each pair is (censored, event), in lower case.
_EVENT_WORDS = [
    ("0", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("censored", "event"),
    ("alive", "dead"),
    ("living", "deceased"),
    ("0:living", "1:deceased"),
]


@dataclass(frozen=True)
class Variables:
    """Finds a variable by name: in the second file if there is one, and otherwise in the table."""

    table: Table
    extra: pd.DataFrame  # aligned with the table's samples
    extra_path: FilePath | None = None

    def has(self, name: str) -> bool:
        return bool(self._in_extra(name) or self.table.find(name))

    def get(self, name: str) -> pd.Series[Any]:
        """A variable as numbers or as class labels, with NaN where it is missing."""
        if self.extra_path and not self.has(name):
            choices = some(self.extra.columns, 12)
            raise FileError(self.extra_path, f"has no variable {name!r}; it has {choices}")
        found = self._in_extra(name)
        values = self.extra[found] if found else self.table.variable(name)
        if not pd.api.types.is_numeric_dtype(values):
            _check_labels(self._source(name), values.dropna())
        return values

    def numbers(self, name: str) -> pd.Series[float]:
        values = self.get(name)
        if not pd.api.types.is_numeric_dtype(values):
            found = some(values.dropna().unique())
            raise FileError(self._source(name), f"{name!r} must hold numbers, but has {found}")
        return values

    def events(self, name: str, event_value: str | None = None) -> pd.Series[float]:
        """1 for an event and 0 for a censored time."""
        values = self.get(name).map(_spell, na_action="ignore")
        seen = set(values.dropna())
        if event_value is None:
            event = next((pair[1] for pair in _EVENT_WORDS if seen <= set(pair)), None)
        else:
            event = fold(event_value) if fold(event_value) in seen else None
        if event is None:
            raise FileError(
                self._source(name),
                f"{name!r} has the values {some(sorted(seen))}; "
                "say which of them is the event with --event-value",
            )
        return (values == event).astype(float).where(values.notna())

    def _in_extra(self, name: str) -> str | None:
        return Spellings(self.extra.columns).find(name)

    def _source(self, name: str) -> FilePath:
        return self.extra_path if self.extra_path and self._in_extra(name) else self.table.path


def join(table: Table, extra: pd.DataFrame | None, path: FilePath | None) -> Variables:
    """Match a second file's rows to the table's samples: by id, or by order for a CLS file."""
    if extra is None or path is None:
        return Variables(table, pd.DataFrame(index=table.samples))
    if suffix(path) == ".cls":
        if len(extra) != len(table.samples):
            raise FileError(
                path, f"has {len(extra)} samples, but {table.path} has {len(table.samples)}"
            )
        return Variables(table, extra.set_axis(table.samples), path)
    extra = _indexed_by_best_ids(extra, table.samples)
    for source, ids in ((path, extra.index), (table.path, table.samples)):
        if isinstance(ids, pd.RangeIndex):
            raise FileError(source, "has no sample ids to match by; add a column called 'sample'")
    unmatched = extra.index.difference(table.samples, sort=False)
    if len(unmatched) == len(extra):
        raise FileError(
            path,
            f"no sample id matches: it has {some(extra.index, 3)}, "
            f"and {table.path} has {some(table.samples, 3)}",
        )
    if len(unmatched):
        note(path, f"{len(unmatched)} samples are not in {table.path}: {some(unmatched)}")
    return Variables(table, extra.reindex(table.samples), path)


def _indexed_by_best_ids(extra: pd.DataFrame, samples: pd.Index[Any]) -> pd.DataFrame:
    """Clinical tables often have several kinds of id, and GEO has titles beside accessions."""
    if not (isinstance(samples, pd.RangeIndex) or extra.index.isin(samples).any()):
        for name, values in extra.items():
            if values.is_unique and values.isin(samples).any():
                return extra.set_index(name)
    return extra


def _check_labels(path: FilePath, labels: pd.Series[Any]) -> None:
    """Refuse a slip of the keyboard, which would otherwise pass for one more class."""
    is_number = pd.to_numeric(labels, errors="coerce").notna()
    if 2 * is_number.sum() > len(labels):
        sample = labels.index[~is_number][0]
        raise FileError(
            path,
            f"{labels.name!r} is mostly numbers, but has {some([labels[sample]])} for sample "
            f"{sample}; write a number, or NA if it is missing",
        )
    require_one_spelling(path, "class", labels)


def _spell(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else fold(str(value))
