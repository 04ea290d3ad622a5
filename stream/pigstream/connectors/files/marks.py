"""Knowing a followed file again, whatever has become of its name.

A file is the same if the bytes already read are still there, and it has the same inode or the same
path. Neither alone will do: inodes are used again, and so are names.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from pigstream.connectors.files.paths import matching_paths, parts_of

_EDGE = 1024

Listing = dict[str, os.stat_result]


class Mark(msgspec.Struct, frozen=True, array_like=True):
    path: str
    inode: int
    length: int = 0
    """How many bytes have been read."""
    digest: str = ""
    """Of the first and last of them."""
    modified: int = 0

    @classmethod
    def of(cls, identity: str) -> "Mark":
        return msgspec.json.decode(identity, type=cls)

    @property
    def identity(self) -> str:
        return msgspec.json.encode(self).decode()

    def edges(self, file: BinaryIO) -> tuple[bytes, bytes]:
        size = min(self.length, _EDGE)
        return os.pread(file.fileno(), size, 0), os.pread(file.fileno(), size, self.length - size)

    def fits(self, edges: tuple[bytes, bytes]) -> bool:
        return not self.length or _digest(*edges) == self.digest

    def extended(self, edges: tuple[bytes, bytes], more: bytes, modified: int) -> "Mark":
        digest = _digest((edges[0] + more[:_EDGE])[:_EDGE], (edges[1] + more[-_EDGE:])[-_EDGE:])
        return replace(self, length=self.length + len(more), digest=digest, modified=modified)


def whole_mark(path: str, file: BinaryIO) -> Mark:
    stat = os.fstat(file.fileno())
    mark = Mark(path, stat.st_ino, stat.st_size, "", stat.st_mtime_ns)
    return replace(mark, digest=_digest(*mark.edges(file)))


def _digest(head: bytes, tail: bytes) -> str:
    return hashlib.sha256(head + tail).hexdigest()[:16]


def listing(location: str) -> Listing:
    """As `list_files`, for files that come and go while we look."""
    found: Listing = {}
    for part in parts_of(location):
        for path in _matches(part):
            found.update(_below(path))
    return found


def _matches(part: str) -> list[str]:
    try:
        return list(map(str, matching_paths(part)))
    except FileNotFoundError:  # a folder went in the middle of the glob
        return []


def _below(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError):
        if os.path.isfile(path):
            yield path, os.stat(path)
        elif os.path.isdir(path):
            for name in sorted(os.listdir(path)):
                if not name.startswith(("_", ".")):
                    yield from _below(os.path.join(path, name))


def trace(marks: Mapping[str, Mark], files: Listing) -> tuple[dict[str, Mark], Listing]:
    """The marks of the files that still exist, with their present paths; and the new files."""
    traced: dict[str, Mark] = {}
    taken: set[str] = set()
    by_inode = {stat.st_ino: path for path, stat in files.items()}

    @cache
    def unlisted(folder: str) -> dict[int, str]:
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            return {e.inode(): e.path for e in entries if e.path not in files and e.is_file()}
        return {}

    def take(name: str, path: str | None) -> bool:
        if path is None or path in taken or not (mark := _same(marks[name], path, files.get(path))):
            return False
        traced[name] = mark
        taken.add(path)
        return True

    for name, mark in marks.items():
        if mark.path in files and files[mark.path].st_ino == mark.inode and take(name, mark.path):
            continue
        take(name, by_inode.get(mark.inode))
    for name, mark in marks.items():
        if name not in traced:
            any(take(name, path) for path in _elsewhere(mark, files, unlisted))
    new = {path: stat for path, stat in files.items() if path not in taken}
    return {name: traced[name] for name in marks if name in traced}, new


def _elsewhere(
    mark: Mark, files: Listing, unlisted: Callable[[str], dict[int, str]]
) -> Iterator[str]:
    """Where rotation may have put a file: renamed, replaced by a longer version, or copied."""
    beside = unlisted(os.path.dirname(mark.path))
    if mark.inode in beside:
        yield beside[mark.inode]
    if mark.path in files:
        yield mark.path
    if mark.length:
        yield from sorted(path for path in beside.values() if path.startswith(mark.path))


def _same(mark: Mark, path: str, listed: os.stat_result | None) -> Mark | None:
    seen = (mark.path, mark.inode, mark.length, mark.modified)
    if listed and seen == (path, listed.st_ino, listed.st_size, listed.st_mtime_ns):
        return mark
    with suppress(FileNotFoundError), open(path, "rb") as file:
        stat = os.fstat(file.fileno())
        # Renaming keeps the time, so this is a new file that got a deleted twin's inode.
        twin = (
            path != mark.path
            and (stat.st_ino, stat.st_size) == (mark.inode, mark.length)
            and stat.st_mtime_ns != mark.modified
        )
        if not twin and stat.st_size >= mark.length and mark.fits(mark.edges(file)):
            return replace(mark, path=path, inode=stat.st_ino, modified=stat.st_mtime_ns)
    return None
