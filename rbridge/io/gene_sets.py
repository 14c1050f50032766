"""Groups of genes, from GMT files and two-column tables."""

from __future__ import annotations

from collections.abc import Collection

from .text import FileError, FilePath, read_lines, some, suffix, tidy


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
    pairs = _read_pairs(path)
    measured = set(genes)
    hits = [len(measured.intersection(side)) for side in zip(*pairs, strict=True)]
    if not any(hits):
        raise FileError(
            path,
            f"has {some(pairs[-1])} and the like, but none of the genes {some(genes, 3)}",
        )
    if hits[1] > hits[0]:
        pairs = [(gene, group) for group, gene in pairs]
    groups: dict[str, list[str]] = {}
    has_header = pairs[0][0] not in measured and all(pairs[0][1] != p[1] for p in pairs[1:])
    for gene, group in dict.fromkeys(pairs[has_header:]):
        groups.setdefault(group, []).append(gene)
    return groups


def _read_pairs(path: FilePath) -> list[tuple[str, str]]:
    # Imported here so that `read_gmt` needs neither pandas nor Arrow.
    from .cells import BLANK
    from .expression import open_source
    from .sheet import split_lines

    source = open_source(path)
    sheet = split_lines(path, source) if isinstance(source, list) else source
    filled = sheet.kinds != BLANK
    columns = [j for j, used in enumerate(filled.any(axis=0)) if used]
    if len(columns) == 3 and not filled[0, columns[0]]:
        columns = columns[1:]  # R's and pandas' row numbers
    if len(columns) != 2:
        raise FileError(
            path, f"has {len(columns)} columns; a table of groups has two, the gene and its group"
        )
    rows = zip(sheet.column(columns[0]), sheet.column(columns[1]), strict=True)
    pairs = [(a, b) for a, b in rows if {a, b}.isdisjoint(("", "NA"))]
    if not pairs:
        raise FileError(path, "has no line with both a gene and a group")
    return pairs
