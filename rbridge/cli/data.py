"""From the files and names on the command line to X, y and the rest of a fit's data."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import datasets
from ..io.expression import note_missing, open_table, read_samples
from ..io.model import Covariates, encode
from ..io.orientation import OUTCOME_NAMES, Known
from ..io.outcomes import Variables, join
from ..io.table import Table
from ..io.text import note, some
from ..study.inputs import column_means, infer_family
from .console import Console

_COLON = Path(datasets.__file__).with_name("colon.csv.gz")


@dataclass(frozen=True)
class Data:
    """The samples that have all that a fit needs. Only X may have missing cells."""

    path: Path
    X: pd.DataFrame  # the covariates, then the genes
    y: Any
    family: str
    weights: pd.Series[float] | None
    offset: pd.Series[float] | None
    covariates: Covariates
    unpenalized: list[str]  # their columns in X

    @property
    def genes(self) -> list[str]:
        return self.X.columns[len(self.unpenalized) :].tolist()

    @property
    def penalty_factor(self) -> dict[str, float] | None:
        return dict.fromkeys(self.unpenalized, 0.0) or None

    def facts(self) -> dict[str, str]:
        outcome = f"{' and '.join(pd.DataFrame(self.y).columns)} ({self.family})"
        if self.family == "cox":
            outcome += f": {self.y.iloc[:, 1].sum():.0f} events"
        elif self.family in ("binomial", "multinomial"):
            outcome += ": " + ", ".join(f"{k} in {n}" for k, n in self.y.value_counts().items())
        size = f"{len(self.X)} samples, {len(self.genes)} genes"
        facts = {"Data": f"{self.path.name}: {size}", "Outcome": outcome}
        return facts | ({"Unpenalised": ", ".join(self.covariates)} if self.covariates else {})


def load_data(args: Namespace, console: Console) -> Data:
    if args.data is None:
        args.response = args.response or "y"
    if (args.time is None) != (args.event is None) or (args.time and args.response):
        raise ValueError("give --response, or for survival both --time and --event")
    roles = [args.response, args.time, args.event, args.weights, args.offset, *args.unpenalized]
    named = [name for name in roles if name]
    if leaked := set(roles[:3]).intersection(args.unpenalized):
        raise ValueError(f"{some(leaked)} cannot be both the outcome and a covariate")
    variables = open_variables(args, named, console)
    y = _outcome(args, variables)
    weights, offset = (variables.numbers(n) if n else None for n in (args.weights, args.offset))
    complete = _complete_samples(variables.table, pd.concat([y, weights, offset], axis=1))
    covariates = pd.DataFrame({name: variables.get(name) for name in args.unpenalized}, y.index)
    covariates, y = covariates[complete], _tidy_outcome(y[complete])
    levels = {name: _levels(covariates[name]) for name in covariates.columns}
    covariates = encode(covariates, levels)
    genes = read_genes(variables.table, named, args.drop, complete)
    genes = _without_copies(variables.table, genes, y)
    return Data(
        Path(variables.table.path),
        pd.concat([covariates, genes], axis=1).copy() if args.unpenalized else genes,
        y,
        _family(args, y, console),
        None if weights is None else weights[complete],
        None if offset is None else offset[complete],
        levels,
        covariates.columns.tolist(),
    )


def open_data(args: Namespace, known: Known, console: Console) -> Table:
    if args.data is None:
        console.note("no file was given, so this is the colon data of Alon et al. (1999)")
    return open_table(args.data or _COLON, genes_in=args.genes_in, sheet=args.sheet, known=known)


def open_variables(args: Namespace, names: Collection[str], console: Console) -> Variables:
    """Open the table, which `names` help to orient, and join the second file to it."""
    extra = read_samples(args.samples, sheet=args.samples_sheet) if args.samples else None
    ids = [] if extra is None or isinstance(extra.index, pd.RangeIndex) else extra.index.tolist()
    return join(open_data(args, Known(names, ids), console), extra, args.samples)


def read_genes(
    table: Table, in_use: Collection[str], drop: Collection[str], samples: Any = slice(None)
) -> pd.DataFrame:
    """The numeric variables that play no other part, and that some of these samples have."""
    for name in drop:
        table.require(name)
    taken = {table.find(name) for name in [*in_use, *drop]}
    outcome_like = [name for name in table.names if name.casefold() in OUTCOME_NAMES]
    others = [
        name for name in dict.fromkeys([*table.text_names, *outcome_like]) if name not in taken
    ]
    if others:
        note(table.path, f"not used as genes, being text or named like outcomes: {some(others)}")
    genes: pd.DataFrame = table.genes(exclude=[*in_use, *drop, *outcome_like]).loc[samples]
    empty = genes.isna().all()
    if empty.any():
        note(table.path, f"left out genes that have no values: {some(genes.columns[empty])}")
    return genes.loc[:, ~empty] if empty.any() else genes


def with_means_filled(path: Path, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series[float]]:
    """Return X with each missing cell at its column's mean, and those means."""
    note_missing(path, X, "each takes its gene's mean")
    values = X.to_numpy()
    means = column_means(values)
    filled = pd.DataFrame(np.where(np.isnan(values), means, values), X.index, X.columns, copy=False)
    return filled, pd.Series(means, X.columns)


def _outcome(args: Namespace, variables: Variables) -> Any:
    if args.time:
        times, events = variables.numbers(args.time), variables.events(args.event, args.event_value)
        return pd.concat([times, events], axis=1)
    if args.response or len(variables.extra.columns) == 1:
        read = variables.numbers if args.family in ("gaussian", "poisson") else variables.get
        return read(args.response or variables.extra.columns[0])
    table = variables.table
    choices = [*variables.extra, *table.annotations, *table.text_names] or table.names
    raise ValueError(
        f"name the outcome with --response (there are {some(choices, 12)}), or give its file "
        "with --samples"
    )


def _complete_samples(table: Table, needed: pd.DataFrame) -> pd.Series[bool]:
    complete = needed.notna().all(axis=1)
    lacking = " or ".join(repr(name) for name in needed.columns[needed.isna().any()])
    if not complete.any():
        raise ValueError(f"every sample lacks {lacking}")
    if not complete.all():
        samples = needed.index[~complete]
        note(table.path, f"left out {len(samples)} samples that lack {lacking}: {some(samples)}")
    return complete


def _levels(covariate: pd.Series[Any]) -> list[str] | None:
    distinct = sorted(covariate.dropna().unique())
    if len(distinct) < 2:
        raise ValueError(
            f"the covariate {covariate.name!r} does not vary: it has {some(distinct) or 'no value'}"
        )
    return None if pd.api.types.is_numeric_dtype(covariate) else distinct


def _tidy_outcome(y: Any) -> Any:
    """Make whole numbers integers, so that classes are called 0 and 1, not 0.0 and 1.0."""
    whole = y.ndim == 1 and y.dtype == float and (y % 1 == 0).all() and y.abs().max() < 2**53
    return y.astype(np.int64) if whole else y


def _without_copies(table: Table, genes: pd.DataFrame, y: Any) -> pd.DataFrame:
    """Leave out a second copy of the outcome, which would predict it perfectly."""
    copies = np.zeros(genes.shape[1], bool)
    for _, values in pd.DataFrame(y).select_dtypes("number").items():
        copies |= (genes.to_numpy() == values.to_numpy()[:, None]).all(axis=0)
    if not copies.any():
        return genes
    note(table.path, f"left out copies of the outcome: {some(genes.columns[copies])}")
    return genes.loc[:, ~copies]


def _family(args: Namespace, y: Any, console: Console) -> str:
    inferred, reason = infer_family(y)
    if args.family is None:
        console.note(f"the family is {inferred}: {reason} (--family sets another)")
        return inferred
    if (args.family == "cox") != (inferred == "cox"):
        raise ValueError("--family cox goes with --time and --event, and no other family does")
    return str(args.family)
