"""Groups of genes, from GMT files and two-column tables."""

from __future__ import annotations

import re
from collections.abc import Collection

from .text import FileError, FilePath, read_lines, require_one_spelling, some, suffix, tidy

_GROUP_HEADER = re.compile(r"(?i)group|cluster|module|pathway|(gene[ ._]?)?set")
_MOST_COLUMNS = 50


def read_gmt(path: FilePath) -> dict[str, list[str]]:
    """Read gene sets from a GMT file.

    Parameters
    ----------
    path : str or path-like
        One set a line: its name, a description and its genes, separated by tabs. May be gzipped.

    Returns
    -------
    dict
        Set name to gene names, in the file's order and without repeats. It can be passed as
        `groups`.
    """
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        cells = [tidy(cell.strip().strip('"')) for cell in line.split("\t")]
        if not any(cells) or (len(cells) == 1 and cells[0].startswith("#")):
            continue
        if len(cells) < 2 or not cells[0]:
            raise FileError(
                path, f"line {number} needs a name, a description and genes, separated by tabs"
            )
        genes = list(dict.fromkeys(filter(None, cells[2:])))
        if set(sets.setdefault(cells[0], genes)) != set(genes):
            raise FileError(path, f"line {number} gives a second, different set {cells[0]!r}")
    if not any(sets.values()):
        raise FileError(path, "has no genes: they start in the third column of a GMT file")
    return sets


def read_groups(path: FilePath, genes: Collection[str]) -> dict[str, list[str]]:
    """Read groups from a GMT file, or from a table with one gene and its group a line.

    Parameters
    ----------
    path : str or path-like
        A GMT file, or a two-column table, with or without a header. A gene may be in several
        groups.
    genes : collection of str
        The measured genes. They tell which column of a table is which, and whether its first
        line is a header.

    Returns
    -------
    dict
        Group name to gene names.
    """
    if suffix(path) == ".gmt":
        return read_gmt(path)
    measured, columns = set(genes), _read_columns(path)
    gene_column = max(columns, key=lambda column: len(measured.intersection(column)))
    if measured.isdisjoint(gene_column):
        found = some(column[-1] for column in columns)
        raise FileError(path, f"has {found} and the like, but none of the genes {some(genes, 3)}")
    group_column = _group_column(path, [c for c in columns if c is not gene_column])
    rows = zip(gene_column, group_column, strict=True)
    pairs = list(dict.fromkeys(row for row in rows if {"", "NA"}.isdisjoint(row)))
    if pairs and pairs[0][0] not in measured and all(pairs[0][1] != p[1] for p in pairs[1:]):
        del pairs[0]  # the header
    if not pairs:
        raise FileError(path, "has no line with both a gene and a group")
    groups: dict[str, list[str]] = {}
    for gene, group in pairs:
        groups.setdefault(group, []).append(gene)
    require_one_spelling(path, "group", groups)
    return groups


def _read_columns(path: FilePath) -> list[list[str]]:
    # Imported here so that `read_gmt` needs neither pandas nor Arrow.
    from .expression import open_source
    from .sheet import split_lines

    source = open_source(path)
    sheet = split_lines(path, source) if isinstance(source, list) else source
    width = min(sheet.values.shape[1], _MOST_COLUMNS)
    columns = [column for column in map(sheet.column, range(width)) if any(column)]
    if len(columns) < 2:
        raise FileError(path, "needs two columns, the gene and its group")
    return columns


def _group_column(path: FilePath, columns: list[list[str]]) -> list[str]:
    if len(columns) > 1:
        columns = [c for c in columns if _GROUP_HEADER.fullmatch(next(filter(None, c)))]
    if len(columns) != 1:
        raise FileError(path, "has more than two columns; call the one with the groups 'group'")
    return columns[0]
