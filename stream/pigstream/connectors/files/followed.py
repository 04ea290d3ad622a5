"""`FileStream('follow=true')`: files that appear and grow.

Each file is a partition, whose offsets are bytes. In a file that is taken whole they count rows,
and reach WHOLE at its end. One more partition, with no rows, stands for the files yet to come.
"""

import logging
import os
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pigstream.connectors.decoding import Decoder
from pigstream.connectors.files import marks
from pigstream.connectors.files.appended import Appended, end_of_lines, is_appendable
from pigstream.connectors.files.compression import is_compressed
from pigstream.connectors.files.follower import WHOLE, FollowedFile, Follower
from pigstream.connectors.files.marks import Mark
from pigstream.connectors.files.paths import file_errors, is_url, list_files, parts_of
from pigstream.connectors.files.stream import BYTES_IN_A_ROW, FileStream
from pigstream.connectors.formats.parquet import Parquet
from pigstream.model.connectors import Extent, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.options import choice

log = logging.getLogger("pigstream")

SETTLE_SECONDS = 1.0
"""A file that is taken whole is complete once it has not changed for this long."""


def files_of(location: str, decoder: Decoder, interval: int | None) -> FileStream:
    return (FollowedFiles if decoder.timing.live else FileStream)(location, decoder, interval)


@dataclass(frozen=True)
class FollowedFiles(FileStream):
    def __post_init__(self) -> None:
        if any(map(is_url, parts_of(self.location))):
            raise ScriptError("follow=true is only for local files")

    @property
    def may_lose(self) -> bool:
        return choice(self.decoder.options, "lost", ["fail", "skip"]) == "skip"

    def partitions(self) -> dict[str, Extent]:
        return {self.name: Extent("", 0, 0)}

    def find(self, known: Mapping[str, str] | None) -> dict[str, Extent]:
        if known is None and not set(self.location) & set("*?[{"):
            list_files(self.location)  # refuses a misspelt name
        with file_errors(f"read {self.location}"):
            files = marks.listing(self.location)
            if any(_is_fresh(stat) and self._is_whole(path) for path, stat in files.items()):
                time.sleep(SETTLE_SECONDS)  # or `--drain` would miss a file that was just written
            found, _ = self.look({name: Mark.of(mark) for name, mark in (known or {}).items()})
            return {name: self._extent(mark) for name, mark in found.items()}

    def follow(
        self,
        wanted: Sequence[Wanted],
        identities: Mapping[str, str],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
        now: Callable[[], int],
    ) -> Follower:
        files = {
            name: self.begin(Mark.of(identities[name]), start, stops.get(name))
            for name, start in starts.items()
            if name != self.name
        }
        return Follower(self, wanted, files, now, discovers=self.name in starts)

    def look(self, known: Mapping[str, Mark]) -> tuple[dict[str, Mark], marks.Listing]:
        """The known files that still exist, and the new ones that can be read."""
        files = marks.listing(self.location)
        found, new = marks.trace(known, files)
        for mark in found.values():
            stat = files.get(mark.path)
            if stat and stat.st_size > mark.length and self._is_whole(mark.path):
                hint = "move it away; write files under a name that starts with . and rename them"
                raise JobError(f"{mark.path} has grown since it was taken whole", hint)
        for path, stat in new.items():
            with suppress(FileNotFoundError):
                if first := self._first_mark(path, stat):
                    found[f"{path}#{secrets.token_hex(4)}"] = first
        return found, files

    def begin(self, mark: Mark, start: int, stop: int | None) -> FollowedFile:
        lines = None if self._is_whole(mark.path) else Appended(self.decoder.options)
        return FollowedFile(mark, start, stop, lines)

    def _is_whole(self, path: str) -> bool:
        return not is_appendable(self.decoder.options) or is_compressed(Path(path))

    def _first_mark(self, path: str, stat: os.stat_result) -> Mark | None:
        if not stat.st_size:
            return None
        if not self._is_whole(path):
            return Mark(path, stat.st_ino)
        with open(path, "rb") as file:
            mark = marks.whole_mark(path, file)
            if isinstance(self.decoder.format, Parquet):
                complete = mark.length > 8 and mark.edges(file)[1].endswith(b"PAR1")
            else:
                complete = not _is_fresh(os.fstat(file.fileno()))
        return mark if complete else None

    def _extent(self, mark: Mark) -> Extent:
        if self._is_whole(mark.path):
            return Extent(mark.identity, 0, WHOLE, mark.length / BYTES_IN_A_ROW / WHOLE)
        end = mark.length
        with suppress(FileNotFoundError), open(mark.path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if (end := max(end, end_of_lines(file, size))) < size:
                log.warning("the last line of %s waits for its line break", mark.path)
        return Extent(mark.identity, 0, end, 1 / BYTES_IN_A_ROW)


def _is_fresh(stat: os.stat_result) -> bool:
    return abs(time.time() - stat.st_mtime) < SETTLE_SECONDS
