import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pigstream.model.errors import JobError, closest


@contextmanager
def file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JobError(f"cannot {doing}: {error.strerror or error}") from error


def list_files(location: str) -> list[Path]:
    """A file, a folder, a glob or a comma list of them, in name order.

    As in Pig, names in a folder that start with `_` or `.` are skipped.
    """
    files = []
    for part in [location] if os.path.exists(location) else location.split(","):
        matches = [part] if os.path.exists(part) else glob.glob(part)
        if not matches:
            path = Path(part)
            match = closest(path.name, (sibling.name for sibling in path.parent.glob("*")))
            hint = f"did you mean {path.with_name(match)}?" if match else None
            raise JobError(f"there is no file or folder {part}", hint)
        with file_errors(f"read {part}"):
            for match in sorted(matches):
                if match == part or not _hidden(Path(match)):
                    files += _below(Path(match))
    return [Path(os.path.abspath(file)) for file in files]


def _below(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        file for entry in sorted(path.iterdir()) if not _hidden(entry) for file in _below(entry)
    ]


def _hidden(path: Path) -> bool:
    return path.name.startswith(("_", "."))
