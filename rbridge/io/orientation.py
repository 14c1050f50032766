"""Decide whether a table has its genes in rows or in columns, from evidence alone."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Orientation: TypeAlias = Literal["rows", "columns"]

_ID = r"([ ._-]?(id|name|symbol|ref|no|number|barcode|accession))?s?"
_SAMPLE_WORDS = "sample|patient|subject|specimen|participant|donor|individual|cell[ ._]?line"
_GENE_WORDS = "gene|symbol|probe|probe[ ._]?set|feature|transcript|protein"
SAMPLE_HEADER = re.compile(rf"(?i)#?({_SAMPLE_WORDS}|geo[ ._]?accession){_ID}")
GENE_HEADER = re.compile(
    rf"(?i)#?(({_GENE_WORDS}|hugo|hgnc|(ensembl|entrez)([ ._]?gene)?){_ID}|id_ref)"
)

_SAMPLE_NAME = re.compile(rf"(?i)(gsm|[sed]rr|s|{_SAMPLE_WORDS})[ ._-]?\d+|(tcga|gtex)[-.].*")
_GENE_NAME = re.compile(
    rf"(?i)(g|ens[a-z]*[gtp]|ilmn|cg|[nx][mr]|{_GENE_WORDS})[ ._-]?\d+(\.\d+)?|.*_at|hsa-.*"
)
OUTCOME_NAMES = {
    "y",
    "outcome",
    "response",
    "class",
    "label",
    "diagnosis",
    "status",
    "time",
    "event",
}
_FAMILIAR_GENE = re.compile(
    r"(?i)actb|akt1|b2m|bcl2|brca[12]|ccnd1|cd4|cd44|cd8a|cdkn[12]a|ctnnb1|egfr|erbb2|esr1|fos"
    r"|gapdh|il6|jun|kras|mapk1|mki67|myc|pgr|pten|rb1|stat[13]|tgfb1|tnf|tp53|vegfa"
)


@dataclass(frozen=True)
class Known:
    """Names that the caller expects in a table, which settle its orientation."""

    variables: Collection[str] = ()  # genes, outcomes or covariates
    samples: Collection[str] = ()


def find_orientation(
    corner: str, rows: Sequence[str], columns: Sequence[str], known: Known
) -> Orientation | None:
    """Say where the genes are, or None if the evidence is absent or points both ways."""
    row_set, column_set = _folded(rows), _folded(columns)
    variables, samples = _folded(known.variables), _folded(known.samples)
    expected = (
        bool(variables & row_set or samples & column_set),
        bool(variables & column_set or samples & row_set),
    )
    apparent = (
        bool(GENE_HEADER.fullmatch(corner)) or _are_genes(rows) or _mostly(_SAMPLE_NAME, columns),
        bool(SAMPLE_HEADER.fullmatch(corner) or OUTCOME_NAMES & column_set)
        or _are_genes(columns)
        or _mostly(_SAMPLE_NAME, rows),
    )
    for in_rows, in_columns in (expected, apparent):
        if in_rows != in_columns:
            return "rows" if in_rows else "columns"
    very_wide = len(columns) >= max(1000, 10 * len(rows))
    return "columns" if very_wide and not any(apparent) else None


def _folded(names: Collection[str]) -> set[str]:
    return {name.casefold() for name in names}


def _are_genes(names: Sequence[str]) -> bool:
    return _mostly(_GENE_NAME, names) or len(set(filter(_FAMILIAR_GENE.fullmatch, names))) > 1


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    sample = names[:: len(names) // 100 + 1]
    return 2 * sum(bool(pattern.fullmatch(name)) for name in sample) > len(sample)
