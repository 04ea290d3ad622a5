"""Joda's date patterns, such as `yyyy-MM-dd HH:mm`, for reading and for writing."""

import re
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from pigstream.functions.casts import times
from pigstream.functions.casts.time_parsing import MONTHS, OFFSET, WEEKDAYS, parse_fields
from pigstream.functions.casts.zones import Zone
from pigstream.functions.nested import for_each, once, unless_null
from pigstream.model.errors import ScriptError

LONGEST = 200

_NUMBERS = {
    "M": ("month", 2),
    "d": ("day", 2),
    "D": ("day_of_year", 3),
    "w": ("week", 2),
    "e": ("weekday", 1),
    "H": ("hour", 2),
    "k": ("hour_from_1", 2),
    "K": ("half_hour", 2),
    "h": ("half_hour_from_1", 2),
    "m": ("minute", 2),
    "s": ("second", 2),
    "S": ("fraction", 1),
    "C": ("century", 1),
}
"""The field that each letter stands for, and how many digits it may have at the least."""
_YEARS = "yYx"
_WORDS = "GEazZ"


@dataclass(frozen=True)
class _Run:
    """Of one letter."""

    letter: str
    count: int

    @property
    def is_number(self) -> bool:
        return self.letter not in _WORDS and not (self.letter == "M" and self.count > 2)


def _pieces(pattern: str) -> list[_Run | str]:
    if not 0 < len(pattern) <= LONGEST:
        raise ScriptError(f"a date pattern must have from 1 to {LONGEST} characters")
    pieces: list[_Run | str] = []
    for piece in re.finditer(r"(?s)([A-Za-z])\1*|''|'((?:[^']|'')*)'?|.", pattern):
        if not (letter := piece[1]):
            pieces.append((piece[0] if piece[2] is None else piece[2]).replace("''", "'"))
        elif letter in _NUMBERS or letter in _YEARS + _WORDS:
            pieces.append(_Run(letter, len(piece[0])))
        else:
            hint = "put plain letters in quotes, as in yyyy-MM-dd\\'T\\'HH:mm"
            raise ScriptError(f"cannot read {piece[0]} in the date pattern {pattern!r}", hint)
    return pieces


def read(text: pl.Expr, pattern: str, zone: Zone, *, keep_offset: bool = False) -> pl.Expr:
    """A datetime in `zone`. Text that does not fit gives null."""
    pieces, parts, seen = _pieces(pattern), [], {""}
    for piece, after in reversed(list(pairwise([*pieces, ""]))):  # a field's last mention wins
        crowded = isinstance(after, _Run) and after.is_number
        name, regex = _field(piece, crowded)
        parts.append(f"(?:{regex})" if name in seen else f"(?P<{name}>{regex})")
        seen.add(name)
    return parse_fields(text, "".join(reversed(parts)), zone, keep_offset=keep_offset)


def _field(piece: _Run | str, crowded: bool) -> tuple[str, str]:
    """Its name and what it matches. A number just before another one takes all its digits."""
    match piece:
        case str():
            return "", pl.escape_regex(piece)
        case _Run(letter, count) if letter in _YEARS:
            digits = f"[0-9]{{{count}}}" if crowded else "[+-]?[0-9]{1,9}"
            return "short_year" if count == 2 else "year", digits
        case _Run(letter, count) if piece.is_number:
            name, width = _NUMBERS[letter]
            return name, f"[0-9]{{{'' if crowded else '1,'}{max(width, count)}}}"
        case _Run("M" | "E" as letter):
            name, words = ("month_name", MONTHS) if letter == "M" else ("weekday_name", WEEKDAYS)
            return name, "|".join(f"{word}|{word[:3]}" for word in words.split())
        case _Run("a"):
            return "half", "AM|PM"
        case _Run("Z", 1 | 2):
            return "offset", OFFSET
        case _Run("Z"):
            return "zone", "[A-Za-z][A-Za-z0-9/_+-]*"
        case _Run("z"):
            return "zone", "[ECMP][SD]T|UTC|UT|GMT"
    return "", "AD"


def write(value: pl.Expr, pattern: str) -> pl.Expr:
    pieces = _pieces(pattern)

    def build(time: pl.Expr) -> pl.Expr:
        parts = (pl.lit(p) if isinstance(p, str) else _written(time, p) for p in pieces)
        return unless_null(time, pl.concat_str(parts))

    return once(value, build, pl.String())


def _written(value: pl.Expr, run: _Run) -> pl.Expr:
    clock, offset, long = times.wall_clock(value).dt, value.struct["offset"], run.count > 3
    match run:
        case _Run("M", count) if count > 2:
            return clock.to_string("%B" if long else "%b")
        case _Run("E"):
            return clock.to_string("%A" if long else "%a")
        case _Run("a"):
            return clock.to_string("%p")
        case _Run("G"):
            return pl.when(clock.year() > 0).then(pl.lit("AD")).otherwise(pl.lit("BC"))
        case _Run("S", count):
            return times.padded(clock.millisecond(), 3).str.pad_end(count, "0").str.head(count)
        case _Run("Z", 1 | 2):
            return times.offset_text(offset, ":" * (run.count - 1))
        case _Run("Z" | "z"):
            name = times.zone_name(value)
            if run.letter == "z":
                name = for_each(name, times.to_polars(value), _abbreviation, pl.String())
            fixed = pl.when(offset == 0).then(pl.lit("UTC")).otherwise(times.offset_text(offset))
            return name.fill_null(fixed)
    number = {
        "y": clock.year(),
        "Y": pl.when(clock.year() > 0).then(clock.year()).otherwise(1 - clock.year()),
        "x": clock.iso_year(),
        "C": clock.year() // 100,
        "M": clock.month(),
        "d": clock.day(),
        "D": clock.ordinal_day(),
        "w": clock.week(),
        "e": clock.weekday(),
        "H": clock.hour(),
        "k": (clock.hour() - 1) % 24 + 1,
        "K": clock.hour() % 12,
        "h": (clock.hour() - 1) % 12 + 1,
        "m": clock.minute(),
        "s": clock.second(),
    }[run.letter]
    short = run.letter in _YEARS and run.count == 2
    return times.padded(number.abs() % 100 if short else number, run.count)


def _abbreviation(zone: str, instant: pl.Expr) -> pl.Expr:
    return instant.dt.convert_time_zone(zone).dt.to_string("%Z")
