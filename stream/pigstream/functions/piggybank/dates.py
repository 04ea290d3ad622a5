"""PiggyBank's date functions, which keep dates as ISO 8601 text."""

from collections.abc import Callable
from functools import partial

import polars as pl

from pigstream.functions import date_patterns
from pigstream.functions.casts import times, zones
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.date_arithmetic import at_instant, instant_at
from pigstream.functions.dates import DIFFERENCES, TEXT, TIME, by_pattern, check_pattern
from pigstream.functions.nested import by_column, pack
from pigstream.functions.signatures import failing, fixed, overloads
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import Atom, form

_PERIODS = {
    "Year": "1y",
    "Month": "1mo",
    "Week": "1w",
    "Day": "1d",
    "Hour": "1h",
    "Minute": "1m",
    "Second": "1s",
}


def _of_iso(
    name: str, count: int, result: Atom, build: Callable[..., pl.Expr], *, keep_offset: bool = False
) -> Builtin:
    """A function of so many dates. Unless it keeps their offsets, they are in the default zone."""

    def choose(call: Call) -> Kernel | Aggregate:
        zone = zones.default_zone(call.settings)

        def convert(texts: pl.Series) -> pl.Series:
            rows = texts.struct.unnest()
            rows = rows.select(
                parse_iso(pl.col(c), zone, keep_offset).alias(c) for c in rows.columns
            )
            return rows.select(build(*map(pl.col, rows.columns))).to_series()

        dates = " and ".join(["'{}'"] * count)
        fails = failing(f"{name} cannot read {dates} as ISO 8601", given=count)
        kernel = Kernel(
            name,
            (TEXT,) * count,
            result,
            lambda *v: by_column(pack(v), convert, form(result)),
            fails,
        )
        return overloads(kernel)(call)

    return choose


def _truncated(value: pl.Expr, period: str) -> pl.Expr:
    local = times.wall_clock(value).dt.truncate(period).cast(pl.Int64)
    return times.iso_text(at_instant(value, instant_at(value, local)))


def _calendar_days(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    return (times.wall_clock(end) - times.wall_clock(start)).cast(pl.Int64).truncdiv(zones.DAY)


def _unix_to_iso(call: Call) -> Kernel | Aggregate:
    zone = zones.default_zone(call.settings)
    return fixed("UnixToISO", [Atom.LONG], TEXT, lambda t: times.iso_text(times.in_zone(t, zone)))(
        call
    )


def _custom_to_iso(call: Call) -> Kernel | Aggregate:
    check_pattern(call)
    read = partial(date_patterns.read, zone=zones.default_zone(call.settings), keep_offset=True)

    def build(text: pl.Expr, pattern: pl.Expr) -> pl.Expr:
        return times.iso_text(by_pattern(call, text, pattern, read, TIME))

    return fixed("CustomFormatToISO", [TEXT, TEXT], TEXT, build)(call)


def _days_apart(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    late, early = (date_patterns.read(text, "yyyyMMdd", zones.host_zone()) for text in (end, start))
    return DIFFERENCES["DaysBetween"](late, early).cast(pl.Int32)


_BETWEEN = {
    **{
        unit: DIFFERENCES[f"{unit}Between"]
        for unit in ("Years", "Months", "Hours", "Minutes", "Seconds")
    },
    "Days": _calendar_days,
}
_FUNCTIONS: dict[str, Builtin] = {
    "DiffDate": fixed("DiffDate", [TEXT, TEXT], Atom.INT, _days_apart),
    "convert.CustomFormatToISO": _custom_to_iso,
    "convert.ISOToUnix": _of_iso("ISOToUnix", 1, Atom.LONG, times.milliseconds),
    "convert.UnixToISO": _unix_to_iso,
    **{
        f"diff.ISO{unit}Between": _of_iso(f"ISO{unit}Between", 2, Atom.LONG, f)
        for unit, f in _BETWEEN.items()
    },
    **{
        f"truncate.ISOTo{unit}": _of_iso(
            f"ISOTo{unit}", 1, TEXT, partial(_truncated, period=period), keep_offset=True
        )
        for unit, period in _PERIODS.items()
    },
}

BUILTINS: dict[str, Builtin] = {
    f"org.apache.pig.piggybank.evaluation.datetime.{name}": f for name, f in _FUNCTIONS.items()
}
