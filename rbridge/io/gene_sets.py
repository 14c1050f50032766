"""Gene sets from GMT files."""

from __future__ import annotations

import gzip
from pathlib import Path


def read_gmt(path: str | Path) -> dict[str, list[str]]:
    """Read a GMT file as a dict from set name to gene names."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file]
    return {row[0]: row[2:] for row in rows}
