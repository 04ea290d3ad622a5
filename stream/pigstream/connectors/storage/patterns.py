"""PiggyBank's loaders that find records with a pattern: regular expressions, web logs and XML."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.files.table import TextTable
from pigstream.connectors.formats.fields import PARTS, picked
from pigstream.functions import regex
from pigstream.functions.by_row import Thrown
from pigstream.model.connectors import Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import Member

_WORD, _GAP = r"(\S+)", r"\s+"
_VISIT = [_WORD, _WORD, _WORD, r".(\S+\s+\S+)."]  # address, log name, user, [time zone]
_COMMON = [*_VISIT, f".{_WORD}", _WORD, r"(\S+.\S+).", _WORD, _WORD]
_COMBINED = [*_VISIT, f'"{_WORD}', "(.+?)", '(HTTP[^"]+)"', _WORD, _WORD, '"([^"]*)"', '"(.*)"']


class RegexTable(TextTable):
    """A row of groups from each line in which the pattern is found."""

    def __init__(self, location: str, declared: Sequence[Member], pattern: str) -> None:
        super().__init__(location, declared)
        self._pattern = regex.translate(pattern.replace("\\\\", "\\")).check()
        if not self._pattern.groups:
            raise ScriptError("the pattern has no group", "put each field in parentheses")

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        for block in lines.blocks(file):
            try:
                groups = self._groups(lines.lines_of(block))
            except Thrown as error:
                raise JobError(f"cannot read {file}: {error}") from error
            if groups.explode().has_nulls():
                hint = "write ((?:x)?) for (x)?, so that the group is there but empty"
                raise JobError(f"in {file}, a group of the pattern took no part in a match", hint)
            yield groups.to_frame(PARTS).select(picked(wanted))

    def _groups(self, texts: pl.Series) -> pl.Series:
        pattern, rows = self._pattern, texts.to_frame("line")
        slow = pl.lit(pattern.polars is None) | (
            regex.is_not_one_line(pl.col("line")) & pattern.sees_line_ends
        )
        odd = rows.with_columns(slow.alias("slow"))["slow"]
        matches = (pattern.match(text) for text in texts.filter(odd))
        by_row = pl.Series(
            [match and list(match.groups()) for match in matches], dtype=pl.List(pl.String)
        )
        if odd.all():
            return by_row.drop_nulls()
        # An empty group comes first, to tell no match from a match whose groups are all null.
        found = texts.str.extract_groups(f"()(?:{pattern.polars})").struct.unnest()
        groups = pl.list([pl.nth(i + 1) for i in range(pattern.groups)])
        fast = found.select(pl.when(pl.first().is_not_null()).then(groups)).to_series()
        order = pl.concat([odd.not_().arg_true(), odd.arg_true()]).arg_sort()
        return pl.concat([fast.filter(~odd), by_row]).gather(order).drop_nulls()


class CommonLogTable(RegexTable):
    def __init__(self, location: str, declared: Sequence[Member]) -> None:
        super().__init__(location, declared, f"^{_GAP.join(_COMMON)}$")


class CombinedLogTable(RegexTable):
    def __init__(self, location: str, declared: Sequence[Member]) -> None:
        super().__init__(location, declared, f"^{_GAP.join(_COMBINED)}$")


class XmlTable(TextTable):
    """The text of each outermost element of one name, without its line ends.

    As in PiggyBank, tags are found line by line and nothing is parsed, so no entity is expanded.
    """

    def __init__(self, location: str, declared: Sequence[Member], tag: str) -> None:
        super().__init__(location, declared)
        if not re.fullmatch(r"[A-Za-z_][0-9A-Za-z_-]+", tag):
            hint = "XMLLoader takes two or more letters, digits, hyphens or underscores"
            raise ScriptError(f"{tag!r} cannot be the name of an element", hint)
        space, inside = r"[ \t]*+", r"[^<>\n]*"
        self._tags = re.compile(
            rf"(?P<empty><{space}{tag}{inside}/>)"
            rf"|(?P<start><{space}{tag}(?:[ \t]{inside})?>)"
            rf"|(?P<end></{space}{tag}{space}>)"
        )

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        depth, begun = 0, ""
        for block in lines.blocks(file):
            text, start, elements = block.decode(errors="replace"), 0, []
            for tag in self._tags.finditer(text):
                if tag.lastgroup == "empty":  # PiggyBank forgets any element that this one is in
                    depth, begun = 0, ""
                    elements.append(tag[0])
                elif tag.lastgroup == "start":
                    depth, start = depth + 1, start if depth else tag.start()
                elif depth and not (depth := depth - 1):
                    elements.append(begun + text[start : tag.end()])
                    begun = ""
            if depth and len(begun := begun + text[start:]) > lines.LONGEST_LINE:
                limit = f"the limit of {lines.LONGEST_LINE >> 20} MiB"
                raise JobError(f"{file} has an element that is longer than {limit}")
            rows = pl.DataFrame({PARTS: elements}, {PARTS: pl.String})
            parts = pl.list([pl.col(PARTS).str.replace_all("\n", "")]).alias(PARTS)
            yield rows.select(parts).select(picked(wanted))
