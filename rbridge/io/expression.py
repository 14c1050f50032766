"""Read expression values, and what is known about the samples, from any supported format."""

from __future__ import annotations

import pandas as pd

from ..errors import require_choice
from .binary import read_parquet, read_workbook
from .genepattern import is_gct, parse_gct, read_cls
from .geo import is_series_matrix, parse_characteristics, parse_series_matrix
from .layout import find_layout
from .orientation import Known, Orientation, find_orientation
from .sheet import Sheet, split_lines
from .table import Table, without_gene_annotations
from .text import FileError, FilePath, note, read_lines, some, suffix


def read_expression(
    path: FilePath, *, genes_in: Orientation | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read a table of expression values as a frame with samples in rows.

    Repeated genes are averaged. Missing cells stay NaN. Text that describes the samples, such as
    an outcome, comes first in the frame, and text that describes the genes is left out. Each of
    these gives a `FileNote` warning.

    Parameters
    ----------
    path : str or path-like
        Delimited text, GCT or a GEO series matrix, any of them gzipped; or xlsx or Parquet.
    genes_in : {"rows", "columns"}, optional
        Where the file has its genes. Needed only if its names do not show it.
    sheet : str, optional
        The sheet of a workbook. Needed only if several are of a similar size.

    Returns
    -------
    DataFrame
        Indexed by sample id, with one column of floats a gene.

    Raises
    ------
    FileError
        If the file is malformed or ambiguous. The message names the cause.
    """
    table = open_table(path, genes_in=genes_in, sheet=sheet)
    frame = table.genes()
    note_missing(path, frame, "they are left as NaN")
    if text := table.text_names:
        note(path, f"kept as text, not as genes: {some(text)}")
        for position, name in enumerate(text):
            frame.insert(position, name, table.variable(name))
    return frame


def read_samples(path: FilePath, *, sheet: str | None = None) -> pd.DataFrame:
    """Read outcomes and covariates as a frame with samples in rows.

    Parameters
    ----------
    path : str or path-like
        A table with one row a sample, a CLS file, a GEO series matrix (its characteristics) or a
        GCT 1.3 file (its sample fields).
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    DataFrame
        Columns of floats or of text. The index is the sample id, or counts from 1 if the file has
        no ids.
    """
    if suffix(path) == ".cls":
        return read_cls(path)
    source = open_source(path, sheet)
    if isinstance(source, list) and is_series_matrix(source):
        return parse_characteristics(path, source)
    table = _interpret(path, source, "columns", Known())
    return pd.DataFrame({name: table.variable(name) for name in table.annotations or table.names})


def open_table(
    path: FilePath,
    *,
    genes_in: Orientation | None = None,
    sheet: str | None = None,
    known: Known | None = None,
) -> Table:
    if genes_in is not None:
        require_choice("genes_in", genes_in, ("rows", "columns"))
    return _interpret(path, open_source(path, sheet), genes_in, known or Known())


def open_source(path: FilePath, sheet: str | None = None) -> Sheet | list[str]:
    """The cells of a binary file, or the lines of a text file."""
    if suffix(path) in (".xlsx", ".xlsm"):
        return read_workbook(path, sheet)
    if suffix(path) in (".parquet", ".pq"):
        return read_parquet(path)
    return read_lines(path)


def note_missing(path: FilePath, frame: pd.DataFrame, treatment: str) -> None:
    missing = pd.isna(frame.to_numpy())
    if missing.any():
        genes = frame.columns[missing.any(axis=0)]
        note(path, f"missing cells: {missing.sum()}, in {some(genes)}; {treatment}")


def _interpret(
    path: FilePath, source: Sheet | list[str], genes_in: Orientation | None, known: Known
) -> Table:
    if isinstance(source, list):
        if is_gct(source) or suffix(path) == ".gct":
            return parse_gct(path, source)
        if is_series_matrix(source):
            return parse_series_matrix(path, source)
        source = split_lines(path, source)
    layout = find_layout(source, known.variables)
    if layout.row_names is None:
        if genes_in == "rows":
            raise FileError(path, "has no column of gene names; put it first and call it 'gene'")
        return Table(layout, "columns")
    genes_in = genes_in or find_orientation(
        layout.corner, layout.row_names, layout.column_names, known
    )
    if genes_in is None:
        raise FileError(
            path,
            f"the orientation is unclear: are the genes in rows ({some(layout.row_names, 2)}) or "
            f"in columns ({some(layout.column_names, 2)})? Say which with genes_in= or --genes-in",
        )
    return Table(without_gene_annotations(layout) if genes_in == "rows" else layout, genes_in)
