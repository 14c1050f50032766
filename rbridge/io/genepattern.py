"""GenePattern's and GSEA's formats: GCT for expression values and CLS for outcomes."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from .layout import fixed_layout
from .sheet import split_lines
from .table import Table, typed_series
from .text import FileError, FilePath, note, read_lines, some, tidy


def is_gct(lines: list[str]) -> bool:
    return lines[0].split()[:1] in (["#1.2"], ["#1.3"])


def parse_gct(path: FilePath, lines: list[str]) -> Table:
    if not is_gct(lines):
        raise FileError(path, "line 1 of a GCT file must be #1.2 or #1.3")
    # Version 1.2 has one column that describes the genes, and no rows that describe the samples.
    sizes = [*_counts(path, lines, 2, (2, 4)), 1, 0]
    n_genes, n_samples, n_gene_fields, n_sample_fields = sizes[:4]
    layout = fixed_layout(split_lines(path, lines[2:], "\t", first_line=3))
    layout = layout.keep_columns(np.arange(len(layout.columns)) >= n_gene_fields)
    found = len(layout.rows) - n_sample_fields, len(layout.columns)
    if found != (n_genes, n_samples) or 0 in found:
        raise FileError(
            path,
            f"line 2 promises {n_genes} genes and {n_samples} samples, "
            f"but the file has {found[0]} and {found[1]}",
        )
    names = layout.row_names or []
    body = replace(layout, rows=layout.rows[n_sample_fields:], row_names=names[n_sample_fields:])
    table = Table(body, "rows")
    for i, name in enumerate(names[:n_sample_fields]):
        table.annotations[name] = typed_series(layout.row(i), table.samples, name)
    return table


def read_cls(path: FilePath) -> pd.DataFrame:
    """Read the outcomes in a CLS file. It has no sample ids, so rows are numbered from 1."""
    lines = [line for line in map(tidy, read_lines(path)) if line]
    if lines and lines[0].lower() == "#numeric":
        frame = pd.DataFrame(_numeric_profiles(path, lines[1:]))
    else:
        frame = pd.DataFrame({"class": _classes(path, lines)})
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="sample"))


def _numeric_profiles(path: FilePath, lines: list[str]) -> dict[str, pd.Series[float]]:
    blocks = [block.partition("\n") for block in ("\n" + "\n".join(lines)).split("\n#")[1:]]
    profiles = {tidy(name): typed_series(values.split(), None, name) for name, _, values in blocks}
    lengths = {len(profile) for profile in profiles.values()}
    if len(lengths) != 1 or 0 in lengths or any(p.dtype != float for p in profiles.values()):
        raise FileError(path, "after #numeric, each #name needs a line with one number a sample")
    return profiles


def _classes(path: FilePath, lines: list[str]) -> list[str]:
    n_samples, n_classes, _ = _counts(path, lines, 1, (3,))
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise FileError(path, "needs a line '# name name ...' and then a line of labels")
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if (len(labels), len(set(names))) != (n_samples, n_classes):
        raise FileError(
            path,
            f"line 1 promises {n_samples} samples in {n_classes} classes, "
            f"but the file has {len(labels)} labels and {len(set(names))} class names",
        )
    seen = list(dict.fromkeys(labels))
    numbers = [str(number) for number in range(n_classes)]
    if set(seen) <= set(names):
        return labels
    if len(seen) > n_classes:
        raise FileError(path, f"has the labels {some(seen)} for the classes {some(names)}")
    meaning = dict(zip(numbers if set(seen) <= set(numbers) else seen, names, strict=False))
    if seen != numbers:
        note(path, "read the labels as " + ", ".join(f"{k} = {v}" for k, v in meaning.items()))
    return [meaning[label] for label in labels]


def _counts(path: FilePath, lines: list[str], line: int, lengths: tuple[int, ...]) -> list[int]:
    words = "".join(lines[line - 1 : line]).split()
    if len(words) not in lengths or not all(re.fullmatch("[0-9]{1,12}", word) for word in words):
        raise FileError(path, f"line {line} must give the sizes as {lengths[0]} whole numbers")
    return [int(word) for word in words]
