"""Numbers, dates and booleans as people and spreadsheets write them, respelled as Pig reads them.

A spelling with two meanings is never guessed at. An option settles it, or else the other values
of its column, or else it is an error.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from pigstream.functions.casts.times import padded
from pigstream.model.connectors import ERROR, TIME, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.options import choice
from pigstream.model.types import ALL_NUMBERS, Atom

SPELLING_OPTIONS = ("dates", "decimal")

_TEXT = pl.col("text")
_TRUTHS = {"yes": "true", "y": "true", "1": "true", "no": "false", "n": "false", "0": "false"}
_GAP = "[ '\u2019]"
_WITH_POINT = (
    r"^[+-]?(?:[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?$"
)
_WITH_COMMA = r"^[+-]?(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]*)(?:,[0-9]*)?(?:[eE][+-]?[0-9]+)?$"
_ISO = r"^[0-9]{4}(?:-[0-9]{2}(?:-[0-9]{2}(?:T[0-9:.]+(?:Z|[+-][0-9:]+)?)?)?)?$"
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?<mark>[-/., ]+)"
    r"(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?<c>[0-9]{1,4})"
    r"(?:[T, ]+(?<hour>[0-9]{1,2})(?<rest>(?::[0-9]{2}){1,2}(?:\.[0-9]+)?)\s*(?<half>[ap]m)?"
    r" *(?<zone>Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}


@dataclass(frozen=True)
class Spellings:
    dates: str | None = None
    decimal: str | None = None
    time_is_date: bool = True
    """A stream's time field has no pattern of its own."""
    by_column: bool = False
    """The values come from one file, in pieces that are the same in every run."""
    semicolons: bool = False
    """The file is of the kind that spreadsheets save where 1.234 is over a thousand."""

    @staticmethod
    def of(options: Mapping[str, str]) -> "Spellings":
        dates = choice(options, "dates", ["dmy", "mdy", "ymd"]) if "dates" in options else None
        if (decimal := options.get("decimal")) not in (None, ".", ","):
            raise ScriptError(f"decimal cannot be {decimal!r}", "write 'decimal=.' or 'decimal=,'")
        return Spellings(dates, decimal, "timeformat" not in options)

    def applies_to(self, field: Wanted) -> bool:
        if field.column == TIME:
            return self.time_is_date
        return field.type in (*ALL_NUMBERS, Atom.BOOLEAN, Atom.DATETIME)

    def respell(self, texts: pl.Series, field: Wanted) -> tuple[pl.Series, pl.Series]:
        """The new text, and why a value is ambiguous if it is."""
        rows = texts.str.strip_chars().to_frame("text")
        if field.type is Atom.BOOLEAN:
            rows = rows.with_columns(new=_TEXT.str.to_lowercase().replace(_TRUTHS), doubt=None)
        elif field.type in ALL_NUMBERS:
            rows = self._numbers(rows, whole=field.type in (Atom.INT, Atom.LONG))
        else:
            rows = self._dates(rows, may_count=field.column == TIME)
        said = pl.format("{} is '{}', {}", pl.lit(field.name or "a field"), _TEXT, pl.col("doubt"))
        return rows["new"], rows.select(said.alias(ERROR)).to_series()

    def _numbers(self, rows: pl.DataFrame, whole: bool) -> pl.DataFrame:
        points_are_plain = self.decimal == "." or not (self.decimal or self.semicolons)
        plain = r"^-?[0-9.]*$" if points_are_plain else r"^-?[0-9]*$"
        if rows["text"].str.contains(plain).all():
            return rows.with_columns(new=_TEXT, doubt=None)
        bare, point, comma = pl.col("bare"), pl.col("point"), pl.col("comma")
        rows = rows.with_columns(
            bare=_TEXT.str.normalize("NFKC")
            .str.replace(r"\s*[$€£¥]\s*", "")
            .str.replace("\u2212", "-")
            .str.replace(r"^(?:\(([0-9].*)\)|([0-9].*)-)$", "-$1$2")
            .str.replace_all(rf"{_GAP}([0-9]{{3}})\b", "$1")
        ).with_columns(
            point=pl.when(bare.str.contains(_WITH_POINT)).then(bare.str.replace_all(",", "")),
            comma=pl.when(bare.str.contains(_WITH_COMMA)).then(
                bare.str.replace_all(r"\.", "").str.replace(",", ".")
            ),
        )
        rows = rows.with_columns(text=_TEXT.str.replace(r"(?i)^([+-]?)inf$", "${1}Infinity"))
        if self.decimal:
            new = point if self.decimal == "." else comma
            wrong = new.is_null() & pl.coalesce(point, comma).is_not_null()
            doubt = pl.when(wrong).then(pl.lit(f"which does not fit 'decimal={self.decimal}'"))
            return rows.with_columns(new=new.fill_null(_TEXT), doubt=doubt)
        usual = pl.lit(not self.semicolons) & (pl.lit(whole) | ~bare.str.contains(","))
        hint = "which may or may not have decimals: add 'decimal=.' or 'decimal=,'"
        return self._either(rows, point, comma, usual, hint)

    def _dates(self, rows: pl.DataFrame, may_count: bool) -> pl.DataFrame:
        if rows["text"].str.contains(_ISO + r"|^-?[0-9]+(?:\.[0-9]*)?$" * may_count).all():
            return rows.with_columns(new=_TEXT, doubt=None)
        text = _TEXT if may_count else _TEXT.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        rows = rows.with_columns(text.str.extract_groups(_DATE).struct.unnest())
        a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
        year_first = a.str.contains("^[0-9]{4}$")
        named = (a + b).str.contains("[A-Za-z]")
        if self.dates == "ymd":
            year_first |= ~named & (c.str.len_bytes() <= 2)
        rows = rows.with_columns(
            dmy=pl.when(year_first).then(_iso(a, b, c)).otherwise(_iso(c, b, a)),
            mdy=pl.when(year_first).then(_iso(a, b, c)).otherwise(_iso(c, a, b)),
        )
        dmy, mdy = pl.col("dmy"), pl.col("mdy")
        if self.dates in ("dmy", "mdy"):
            new = pl.when(named).then(pl.coalesce(dmy, mdy)).otherwise(pl.col(self.dates))
            wrong = new.is_null() & pl.coalesce(dmy, mdy).is_not_null()
            doubt = pl.when(wrong).then(pl.lit(f"which does not fit 'dates={self.dates}'"))
            rows = rows.with_columns(new=new.fill_null(_TEXT), doubt=doubt)
        else:
            hint = "whose day and month could be either way: add 'dates=dmy' or 'dates=mdy'"
            rows = self._either(rows, dmy, mdy, pl.col("mark") == ".", hint, telling=~named)
        short = pl.lit(not self.dates) & ~named & ~year_first & (c.str.len_bytes() <= 2)
        serial = pl.lit(not may_count) & a.is_null() & _TEXT.str.contains(r"^[0-9]{5,}(\.[0-9]*)?$")
        unclear = (
            pl.when(short)
            .then(pl.lit("whose year is unclear: add 'dates=dmy', 'dates=mdy' or 'dates=ymd'"))
            .when(serial)
            .then(pl.lit("which is a number: save it as a date, or load it as a number"))
        )
        return rows.with_columns(doubt=unclear.otherwise("doubt"))

    def _either(
        self,
        rows: pl.DataFrame,
        first: pl.Expr,
        second: pl.Expr,
        usually_first: pl.Expr,
        hint: str,
        telling: pl.Expr | bool = True,
    ) -> pl.DataFrame:
        """Choose between two readings. A `telling` value with only one speaks for its column."""
        only_first = (first.is_not_null() & second.is_null() & telling).any() & self.by_column
        only_second = (second.is_not_null() & first.is_null() & telling).any() & self.by_column
        new = (
            pl.when(first.is_null() | second.is_null() | (first == second))
            .then(pl.coalesce(first, second, _TEXT))
            .when(only_second & ~only_first)
            .then(second)
            .when(~only_second & (only_first | usually_first))
            .then(first)
        )
        rows = rows.with_columns(new=new)
        return rows.with_columns(doubt=pl.when(pl.col("new").is_null()).then(pl.lit(hint)))


def _iso(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """With the row's time of day. Null if these cannot be a month and a day."""
    years, days = year.cast(pl.Int32, strict=False), day.cast(pl.Int32, strict=False)
    century = pl.when(year.str.len_bytes() > 2).then(0).when(years < 69).then(2000).otherwise(1900)
    named = month.str.to_lowercase().replace_strict(_MONTH_NUMBERS, default=None)
    months = month.cast(pl.Int32, strict=False).fill_null(named)
    hours, half = pl.col("hour").cast(pl.Int32), pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "pm"))
    zone = pl.col("zone").str.replace("(?i)^[a-z]+$", "Z").fill_null("")
    time = pl.format("T{}{}{}", padded(hours, 2), pl.col("rest"), zone).fill_null("")
    date = pl.format("{}-{}-{}", padded(years + century, 4), padded(months, 2), padded(days, 2))
    return pl.when(months.is_between(1, 12) & days.is_between(1, 31)).then(date + time)
