"""Locations: paths, URLs, Hadoop's globs and comma lists."""

import fnmatch
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from pigstream.model.errors import JobError, closest

MOST_ALTERNATIVES = 10_000

_ROOT = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://[^/]*/?|/?")
_LOCAL = re.compile(r"^file:(?://(?:localhost)?)?(?=/)")
_INNERMOST_BRACES = re.compile(r"(?<!\\)\{((?:\\.|[^{}\\])*)\}")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}


@contextmanager
def file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JobError(f"cannot {doing}: {error.strerror or error}") from error
    except Exception as error:
        # The clients of object stores have errors of their own, such as for missing credentials.
        if type(error).__module__.startswith(("botocore", "aiohttp", "google", "gcsfs", "azure")):
            raise JobError(f"cannot {doing}: {error}") from error
        raise


def is_url(location: str | Path) -> bool:
    text = _LOCAL.sub("", str(location))
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text))


def absolute(location: str) -> str:
    return location.rstrip("/") if is_url(location) else os.path.abspath(_LOCAL.sub("", location))


def name_of(location: str) -> str:
    """The same for every way to write one place."""
    return absolute(location) if is_url(location) else f"file:{absolute(location)}"


def path_of(location: str) -> Path:
    if not is_url(location):
        return Path(_LOCAL.sub("", location))
    from upath import UPath  # slow to import, and most scripts name no URL

    try:
        path = UPath(re.sub(r"^s3n:", "s3:", location))
        path.fs  # noqa: B018  # loads the driver
    except (ImportError, ValueError) as error:
        extra = _EXTRAS.get(location.partition(":")[0])
        hint = f"install pigstream[{extra}]" if extra else "URLs need a driver for fsspec"
        raise JobError(f"cannot open {location}: {error}", hint) from error
    return cast(Path, path)


def list_files(location: str) -> list[Path]:
    """Those of a file, a folder, a glob or a comma list of them, in name order.

    As in Pig, names in a folder that start with `_` or `.` are skipped.
    """
    files = []
    with file_errors(f"read {location}"):
        for part in parts_of(location):
            if not (found := matching_paths(part)):
                raise _missing(part)
            files += [file for match in found for file in _below(match)]
    return files


def beside(location: str, name: str) -> Path | None:
    """The first file of this name in a folder that the location names, or names a file of."""
    with file_errors(f"read {location}"):
        matches = (match for part in parts_of(location) for match in matching_paths(part))
        folders = dict.fromkeys(match if match.is_dir() else match.parent for match in matches)
        return next((folder / name for folder in folders if (folder / name).exists()), None)


def parts_of(location: str) -> list[str]:
    if "," not in location or (not is_url(location) and os.path.exists(location)):
        return [location]
    parts, depth = [""], 0
    for character in location:
        depth += (character == "{") - (character == "}")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def matching_paths(part: str) -> list[Path]:
    if not part:
        return []
    is_glob = re.search(r"[*?[{\\]", part)
    if not (is_glob and is_url(part)) and (path := path_of(absolute(part))).exists():
        return [path]
    if not is_glob:
        return []
    found = {match for pattern in _alternatives(part) for match in _glob(pattern)}
    return sorted((match for match in found if not _hidden(match)), key=str)


def remove(path: Any) -> None:
    if is_url(path) and re.search(r"[*?[]", path.path):  # `rm` would take it for a glob
        for file in path.fs.find(path.path):
            path.fs.rm_file(file)
    elif path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif is_url(path):
        path.fs.rm(path.path, recursive=True)
    else:
        shutil.rmtree(path)


def _alternatives(pattern: str) -> list[str]:
    """`a{b,c}` is `ab` and `ac`."""
    finished, unfinished = [], [pattern]
    while unfinished:
        if braces := _INNERMOST_BRACES.search(text := unfinished.pop()):
            head, tail = text[: braces.start()], text[braces.end() :]
            unfinished += [head + choice + tail for choice in braces[1].split(",")]
        else:
            finished.append(text)
        if len(finished) + len(unfinished) > MOST_ALTERNATIVES:
            raise JobError(f"{pattern} has over {MOST_ALTERNATIVES:,} alternatives, the limit")
    return finished


def _glob(pattern: str) -> list[Path]:
    pattern = _LOCAL.sub("", pattern)
    root = _ROOT.findall(pattern)[0]
    found = [path_of(root if is_url(root) else absolute(root))]
    for segment in filter(None, pattern.removeprefix(root).split("/")):
        if re.search(r"[*?[\\]", segment):
            shell = re.sub(r"\\(.)", r"[\1]", segment.replace("[^", "[!"))
            entries = (entry for folder in found if folder.is_dir() for entry in folder.iterdir())
            found = [entry for entry in entries if fnmatch.fnmatchcase(entry.name, shell)]
        else:
            found = [folder / segment for folder in found if (folder / segment).exists()]
    return found


def _missing(part: str) -> JobError:
    path = Path(part)
    siblings = () if is_url(part) else path.parent.glob("*")
    match = closest(path.name, (sibling.name for sibling in siblings))
    hint = f"did you mean {path.with_name(match)}?" if match else None
    return JobError(f"there is no file or folder {part}", hint)


def _below(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = sorted(path.iterdir(), key=str)
    return [file for entry in entries if not _hidden(entry) for file in _below(entry)]


def _hidden(path: Path) -> bool:
    return path.name.startswith(("_", "."))
