"""A script's text as it is rewritten, with the way back to what its author wrote."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pigstream.model.errors import Place, ScriptError

LONGEST_SCRIPT = 4 << 20


@dataclass(frozen=True)
class Source:
    """A file as its author wrote it."""

    file: str
    text: str

    def place(self, offset: int, calls: tuple[str, ...] = ()) -> Place:
        lines, starts = self._lines
        line = bisect_right(starts, offset, hi=len(lines))
        return Place(self.file, line, offset - starts[line - 1] + 1, lines[line - 1], calls)

    @cached_property
    def _lines(self) -> tuple[list[str], list[int]]:
        lines = self.text.split("\n")
        return lines, list(accumulate((len(line) + 1 for line in lines), initial=0))


class Stretch(NamedTuple):
    """The part of a script from `start` on, which came from `origin` in its source."""

    start: int
    source: Source
    origin: int
    copied: bool
    """Otherwise all of it stands for what is at `origin`."""
    calls: tuple[str, ...] = ()

    def origin_of(self, offset: int) -> int:
        return self.origin + (offset - self.start if self.copied else 0)


@dataclass(frozen=True)
class Script:
    file: str
    text: str
    stretches: tuple[Stretch, ...]
    parameters: Mapping[str, str] = field(default_factory=dict)
    """Their values where the script ends."""

    @staticmethod
    def of(file: str, text: str) -> Script:
        return Script(file, text, (Stretch(0, Source(file, text), 0, True),))

    def place(self, offset: int) -> Place:
        stretch = self.stretches[self._stretch_at(offset)]
        return stretch.source.place(stretch.origin_of(offset), stretch.calls)

    def called(self, macro: str, place: Place) -> Script:
        """This macro's body, with errors in it naming the call too."""
        calls = (f"{macro}, called at {place}", *place.calls)
        return replace(self, stretches=tuple(s._replace(calls=calls) for s in self.stretches))

    def cut(self, start: int, end: int) -> Script:
        first, *rest = self.stretches[self._stretch_at(start) : self._stretch_at(end) + 1]
        moved = (stretch._replace(start=stretch.start - start) for stretch in rest)
        first = first._replace(start=0, origin=first.origin_of(start))
        return replace(self, text=self.text[start:end], stretches=(first, *moved))

    def edited(self, edits: Iterable[Edit]) -> Script:
        """The edits come in order, and do not overlap."""
        texts: list[str] = []
        stretches: list[Stretch] = []
        length = 0
        for piece in self._pieces(edits):
            stretches += (s._replace(start=s.start + length) for s in piece.stretches)
            texts.append(piece.text)
            length += len(piece.text)
            check_length("with its parameters and macros filled in, the script", length)
        return replace(self, text="".join(texts), stretches=tuple(stretches))

    def _pieces(self, edits: Iterable[Edit]) -> Iterator[Script]:
        done = 0
        for start, end, new in edits:
            yield self.cut(done, start)
            if isinstance(new, str):
                anchor = self.cut(start, start).stretches[0]
                new = Script(self.file, new, (anchor._replace(copied=False),))
            yield new
            done = end
        yield self.cut(done, len(self.text))

    def _stretch_at(self, offset: int) -> int:
        return bisect_right(self.stretches, offset, key=lambda stretch: stretch.start) - 1


Edit = tuple[int, int, str | Script]
"""What takes the place of the text between two offsets."""


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_SCRIPT + 1)
    except OSError as error:
        raise ScriptError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ScriptError(f"{path} is not UTF-8 text", "save it as UTF-8") from error
    check_length(str(path), len(text))
    return text


def check_length(what: str, length: int) -> None:
    if length > LONGEST_SCRIPT:
        raise ScriptError(f"{what} is longer than the limit of {LONGEST_SCRIPT:,} characters")
