from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pigstream.model.errors import Place, ScriptError

LONGEST_SCRIPT = 4 << 20


@dataclass(frozen=True)
class Script:
    """A script's text with its parameters filled in, and the way back to what its author wrote."""

    file: str
    written: str
    text: str
    anchors: tuple[tuple[int, int, bool], ...] = ((0, 0, True),)
    """Where each stretch starts in `text` and in `written`, and whether it was copied as is."""

    def place(self, offset: int) -> Place:
        """Of an offset into `text`."""
        stretch = bisect_right(self.anchors, offset, key=lambda anchor: anchor[0]) - 1
        start, origin, copied = self.anchors[stretch]
        at = origin + (offset - start if copied else 0)
        line = bisect_right(self._lines, at, key=lambda line: line[0])
        line_start, text = self._lines[line - 1]
        return Place(self.file, line, at - line_start + 1, text)

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        lines, start = [], 0
        for text in self.written.split("\n"):
            lines.append((start, text))
            start += len(text) + 1
        return lines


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
