"""Sheets from Excel workbooks and Parquet files."""

from __future__ import annotations

import re
import warnings
import zipfile
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import MISSING, NUMBER, TEXT, parse_words
from .sheet import Sheet, split_lines
from .text import FileError, FilePath, check_bytes, check_cells, note, some, tidy


def read_workbook(path: FilePath, name: str | None) -> Sheet:
    pages = _read_pages(path, name)
    sizes = {title: sum(map(len, lines)) for title, lines in pages.items()}
    largest = max(sizes, key=sizes.__getitem__)
    if sum(2 * size > sizes[largest] for size in sizes.values()) > 1:
        raise FileError(path, f"has the sheets {some(pages)}; choose one with sheet= or --sheet")
    if len(pages) > 1:
        note(path, f"read the largest sheet, {largest!r}")
    return split_lines(path, pages[largest], "\t")


def _read_pages(path: FilePath, name: str | None) -> dict[str, list[str]]:
    """Each sheet, or the named one, as tab-separated lines."""
    import openpyxl

    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which we do not read
        try:
            check_bytes(path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            pages = {p.title: _page_lines(p) for p in book.worksheets if name in (None, p.title)}
        except FileError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
            raise FileError(path, f"is not a readable Excel workbook ({error})") from None
    if not pages:
        raise FileError(path, f"has no sheet {name!r}, only {some(book.sheetnames)}")
    return pages


def _page_lines(page: Any) -> list[str]:
    page.reset_dimensions()  # the stored ones are often wrong
    rows = list(page.values)
    width = max(map(len, rows), default=0)
    return ["\t".join(map(_spell, row)) + "\t" * (width - len(row)) for row in rows]


def _spell(cell: object) -> str:
    if isinstance(cell, str):
        return '"' + cell.replace('"', '""') + '"'
    return "" if cell is None else str(cell)


def read_parquet(path: FilePath) -> Sheet:
    import pyarrow.parquet as pq

    try:
        with open(path, "rb") as file:
            parquet = pq.ParquetFile(file)
            check_cells(path, parquet.metadata.num_rows * parquet.metadata.num_columns)
            table = parquet.read()
        # pandas writes its index last, under a made-up name if it had none.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        names = table.column_names
        table = table.select(sorted(range(len(names)), key=lambda j: names[j] not in index))
        return _parquet_sheet(path, table)
    except pa.ArrowException as error:
        raise FileError(path, f"is not a Parquet table of numbers and text ({error})") from None


def _parquet_sheet(path: FilePath, table: Any) -> Sheet:
    header = [tidy(re.sub(r"^__index_level_\d+__$", "", name)) for name in table.column_names]
    values = np.full((table.num_rows + 1, table.num_columns), np.nan, order="F")
    kinds = np.full(values.shape, TEXT, np.uint8, order="F")
    values[0], kinds[0] = parse_words(header)
    for j, column in enumerate(table.columns):
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values[1:, j] = column.to_numpy()
            kinds[1:, j] = np.where(np.isnan(values[1:, j]), MISSING, NUMBER)
        else:
            values[1:, j], kinds[1:, j] = parse_words(_words(column))
    return Sheet(
        path,
        values,
        kinds,
        lines=np.arange(1, len(values) + 1),
        lengths=np.full(len(values), len(header)),
        row=lambda i: [_words(part[i - 1 : i])[0] for part in table.columns] if i else header,
        column=lambda j: [header[j], *_words(table.column(int(j)))],
    )


def _words(column: Any) -> list[str]:
    return [tidy(word or "") for word in column.cast(pa.large_string()).to_pylist()]
