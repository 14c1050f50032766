"""Write files whole or not at all, and CSV whose names stay text in a spreadsheet."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from .text import FilePath

if TYPE_CHECKING:
    import pandas as pd


def write_atomically(path: FilePath, text: str) -> None:
    """Replace a file, so that a killed run or a full disk leaves the earlier one whole."""
    if Path(path).exists() and not Path(path).is_file():
        Path(path).write_text(text, encoding="utf-8")  # a pipe or a device must not be replaced
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def to_csv(frame: pd.DataFrame) -> str:
    """Format a frame without its index. Text that would run as a formula gets an apostrophe."""
    safe = frame.map(_as_text).rename(columns=_as_text)
    return safe.to_csv(index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
