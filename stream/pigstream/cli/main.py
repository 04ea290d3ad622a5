"""Chooses between the two forms of the command, and imports only the one that is used."""

import gc
import os
import sys
from pathlib import Path

from pigstream.cli.process import interrupt_on_signals, reporting_errors

_COMMANDS = ("run", "check", "explain", "rejects", "state", "status")
_TUNING = {
    "OPENBLAS_NUM_THREADS": 1,  # NumPy would start threads that only spin
    # Smaller buffers are used again, where Polars' own sizes spend the time on fresh pages.
    "POLARS_CSV_CHUNK_SIZE": 4 << 20,
    "POLARS_SORT_BUILDER_MEMORY_BYTES": 64 << 20,
    "POLARS_SORT_TARGET_BUCKET_BYTES": 16 << 20,
}


def main() -> None:
    for name, value in _TUNING.items():
        os.environ.setdefault(name, str(value))
    gc.set_threshold(100_000)  # imports make many objects, and no garbage
    interrupt_on_signals()
    try:
        if _is_pigs(sys.argv[1:]):
            from pigstream.cli import pig

            with reporting_errors(pig.status_of):
                pig.main(sys.argv[1:])
        else:
            from pigstream.cli.commands import app

            with reporting_errors():
                app(prog_name="pigstream")
    finally:
        gc.freeze()  # or Python searches every module for cycles as it exits


def _is_pigs(arguments: list[str]) -> bool:
    """Pig's form starts with a flag or a script, and ours with a command."""
    first = next(iter(arguments), "--help")
    if first in ("-h", "--help", "--version", *_COMMANDS):
        return False
    return not first.isalpha() or Path(first).is_file()
