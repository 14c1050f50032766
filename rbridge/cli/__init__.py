"""The command line. Each command is a module with a ``run``, imported only when it is chosen."""

import atexit
import gc
import io
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from ..forks import allow_forks
from .console import Console
from .guards import check_group_options, check_outputs
from .parser import build_parser

# 1 is kept for a check that disagrees.
_FAILED, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    atexit.register(gc.freeze)  # or Python spends its last half second looking for garbage
    if is_whole_process := argv is None:
        allow_forks()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    words = sys.argv[1:] if argv is None else argv
    args = build_parser().parse_args(words or ["--help"])
    args.command_line = shlex.join(["rbridge", *words])
    console = Console()
    try:
        check_outputs(args)
        check_group_options(args)
        with console.showing_warnings():
            with _without_collecting() if is_whole_process else nullcontext():
                command = import_module(f".{args.command}", __name__)
            status: int | None = command.run(args, console)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        print("rbridge: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        if args.traceback:
            raise
        print(f"rbridge: error: {_describe(error)}", file=sys.stderr)
        return _FAILED
    return status or 0


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Imports make many objects and no garbage, and looking for it would add a tenth to them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = f"out of memory. {error}"
    elif isinstance(error, ValueError | OSError | ImportError | RuntimeError):
        text = str(error)
    else:
        text = f"unexpected {error!r}; --traceback shows where"
    return " ".join("; ".join([text, *getattr(error, "__notes__", ())]).split())
