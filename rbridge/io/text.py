"""What all readers share: a file's text, the size limits, and how the user is told things."""

from __future__ import annotations

import gzip
import unicodedata
import warnings
import zlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from ..errors import some_of

FilePath: TypeAlias = str | PathLike[str]

MAX_BYTES = 2 * 1024**3
MAX_CELLS = 250_000_000


class FileError(ValueError):
    """A file cannot be read as it is; the message says where and why."""

    def __str__(self) -> str:
        return ": ".join(map(str, self.args))


class FileNote(UserWarning):
    """A reader applied one of its rules to a file, such as averaging a repeated gene."""


class Spellings:
    """Finds a name as a file spells it: the same, or else the only one that differs in case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_folded: dict[str, set[str]] = {}
        for name in names:
            self._by_folded.setdefault(name.casefold(), set()).add(name)

    def find(self, name: str) -> str | None:
        name = tidy(name)
        alike = self._by_folded.get(name.casefold(), set())
        if name in alike:
            return name
        return next(iter(alike)) if len(alike) == 1 else None


def note(path: FilePath, message: str) -> None:
    warnings.warn(f"{Path(path).name}: {message}", FileNote, stacklevel=2)


def some(names: Iterable[object], most: int = 5) -> str:
    """List the first few names or cells for a message, each cut to a readable length."""
    return some_of((str(name)[:60] for name in names), most)


def tidy(name: str) -> str:
    """Remove the differences between names that nobody can see."""
    return unicodedata.normalize("NFC", name.replace("\0", "").strip())


def fold(label: str) -> str:
    """Remove the differences between labels that are most likely slips of the keyboard."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def require_one_spelling(path: FilePath, what: str, labels: Iterable[str]) -> None:
    first: dict[str, str] = {}
    for label in labels:
        if (other := first.setdefault(fold(label), label)) != label:
            raise FileError(path, f"has both {some([other, label])}; spell each {what} in one way")


def suffix(path: FilePath) -> str:
    """The extension that tells the format: lower case, and before any ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def check_bytes(path: FilePath, size: int) -> None:
    if size > MAX_BYTES:
        raise FileError(path, f"holds more than the limit of {MAX_BYTES:,} bytes")


def check_cells(path: FilePath, count: int) -> None:
    if count > MAX_CELLS:
        raise FileError(path, f"has {count:,} cells, more than the limit of {MAX_CELLS:,}")


def read_lines(path: FilePath) -> list[str]:
    """Read UTF-8 text, gzipped if the name says so. Lines keep their line feed."""
    check_bytes(path, Path(path).stat().st_size)
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    lines: list[str] = []
    size = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(MAX_BYTES + 1):
                lines.append(line)
                size += len(line)
                check_bytes(path, size)
    except UnicodeDecodeError:
        raise FileError(path, "is not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(path, f"is not a whole gzip file ({error})") from None
    if all(map(str.isspace, lines)):
        raise FileError(path, "is empty")
    return lines
