"""The time that a `time=` field gives a row, in milliseconds since the epoch."""

import polars as pl

from pigstream.functions.casts import times
from pigstream.functions.casts.parsing import iso_datetime
from pigstream.functions.dates import parse_with_pattern
from pigstream.functions.nested import by_column, once
from pigstream.model.functions import Kernel
from pigstream.model.types import Atom, Type

_YEAR_1, _YEAR_10000 = -62_135_596_800_000, 253_402_300_800_000

AS_DATETIME = Kernel("datetime", (Atom.LONG,), Atom.DATETIME, times.in_zone)


def parse_time(text: pl.Expr, spelling: str | None) -> pl.Expr:
    """Null if it is no time. `spelling` is the `timeformat=`."""
    text = text.str.strip_chars()
    if spelling == "seconds":
        time = (
            (text.cast(pl.Float64, strict=False) * 1000)
            .round(2)
            .floor()
            .cast(pl.Int64, strict=False)
        )
    elif spelling:
        time = parse_with_pattern(text, spelling).cast(pl.Int64)
    else:
        time = by_column(text, _number_or_iso, pl.Int64())
    return _in_calendar(time)


def event_time(name: str, type: Type, spelling: str | None) -> Kernel:
    """From a field that is loaded already. It fails on a row that has no time."""
    expected = spelling or "ISO 8601 or epoch milliseconds (see timeformat=)"
    reason = pl.lit(f"the time field {name} is missing, or is not {expected}")
    as_it_is = type is Atom.DATETIME or (type is Atom.LONG and not spelling)

    def build(value: pl.Expr) -> pl.Expr:
        if not as_it_is:
            return parse_time(value, spelling)
        return _in_calendar(times.milliseconds(value) if type is Atom.DATETIME else value)

    def fails(time: pl.Expr, _: pl.Expr) -> pl.Expr:
        return pl.when(time.is_null()).then(reason)

    return Kernel("time", (type if as_it_is else Atom.CHARARRAY,), Atom.LONG, build, fails)


def _number_or_iso(text: pl.Series) -> pl.Series:
    """Reading every spelling of ISO 8601 takes long even to plan, so it is the last resort."""
    times = text.cast(pl.Float64, strict=False).floor().cast(pl.Int64, strict=False)
    if times.null_count() == text.null_count():
        return times
    iso = iso_datetime(pl.when(times.is_null()).then(pl.first())).cast(pl.Int64)
    return times.fill_null(text.to_frame().select(iso).to_series())


def _in_calendar(time: pl.Expr) -> pl.Expr:
    return once(time, lambda t: pl.when(t.is_between(_YEAR_1, _YEAR_10000)).then(t), pl.Int64())
