"""Java's regular expressions, translated for Polars and for the `regex` package.

Polars is fast, but has no look-around, back-references or possessives. Both engines get the same
text, in which every flag and shorthand is spelled out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import polars as pl

from pigstream.functions.by_row import Thrown
from pigstream.functions.regex_syntax import LINE_ENDS, ONE_LINE_ANCHORS, Translator, bad_pattern

SECONDS_FOR_A_MATCH = 10

Match = re.Match[str]


@dataclass(frozen=True)
class Pattern:
    text: str
    groups: int
    names: dict[str, int]
    may_be_empty: bool
    """It can match no characters. Polars then goes on to the next match unlike Java."""
    has_anchors: bool
    backtracks: bool

    @cached_property
    def polars(self) -> str | None:
        """The pattern for Polars, if it can run it. See `sees_line_ends`."""
        text = self.text
        for anchor, on_one_line in ONE_LINE_ANCHORS.items():
            text = text.replace(anchor, on_one_line)
        try:
            pl.Series([""]).str.contains(whole(text))
        except pl.exceptions.ComputeError:
            return None
        return None if self.backtracks else text

    @property
    def sees_line_ends(self) -> bool:
        """Whether `polars` is wrong for texts of which `is_not_one_line` holds."""
        return any(anchor in self.text for anchor in ONE_LINE_ANCHORS)

    @property
    def character(self) -> str | None:
        """The one character that it matches, if it is that simple."""
        if code := re.fullmatch(r"\\U(\w{8})", self.text):
            return chr(int(code[1], 16))
        return self.text if len(self.text) == 1 and self.text.isalnum() else None

    @cached_property
    def _compiled(self) -> Any:
        import regex

        try:
            return regex.compile(self.text, regex.VERSION1, cache_pattern=False)
        except regex.error as error:
            raise bad_pattern(str(error).partition(" at position")[0]) from None

    def check(self) -> "Pattern":
        """Raises ScriptError if neither engine can run it."""
        if self.polars is None:
            _ = self._compiled
        return self

    def match(self, text: str, *, entire: bool = False, start: int = 0) -> Match | None:
        """The first match, or with `entire` a match of all the text."""
        find = self._compiled.fullmatch if entire else self._compiled.search
        try:
            found: Match | None = find(text, start, timeout=SECONDS_FOR_A_MATCH)
        except TimeoutError:
            raise Thrown(f"the pattern took over {SECONDS_FOR_A_MATCH} seconds") from None
        return found

    def matches(self, text: str) -> Iterator[Match]:
        start, pattern = 0, self
        while start <= len(text) and (found := pattern.match(text, start=start)):
            yield found
            is_empty = found.start() == found.end()
            start, pattern = found.end() + is_empty, self._past_last_match if is_empty else self

    @cached_property
    def _past_last_match(self) -> "Pattern":
        r"""For a search that starts beyond where `\G` matches."""
        return replace(self, text=self.text.replace(r"\G", "(?!)"))


@lru_cache(maxsize=1024)
def translate(java: str) -> Pattern:
    """Raises ScriptError if Java would refuse the pattern."""
    reader = Translator(java)
    part = reader.pattern()
    return Pattern(
        part.text,
        reader.groups,
        reader.names,
        part.may_be_empty,
        reader.has_anchors,
        reader.backtracks,
    )


def whole(pattern: str) -> str:
    """A pattern for Polars that must match all the text."""
    return rf"\A(?:{pattern})\z"


def is_not_one_line(text: pl.Expr) -> pl.Expr:
    return text.str.contains(f"[{LINE_ENDS}]") | (text == "")
