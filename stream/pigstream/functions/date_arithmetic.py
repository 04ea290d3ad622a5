"""Adding to datetimes and subtracting them, by the calendar of each value's zone."""

import polars as pl

from pigstream.functions.casts import times, zones
from pigstream.functions.casts.zones import DAY, HOUR, MINUTE, SECOND
from pigstream.functions.nested import by_column, for_each
from pigstream.model.types import Atom, form

_NUMBER = "[+-]?[0-9]{1,10}"
_DURATION = (
    f"(?i)^(?<whole>P(?:(?<years>{_NUMBER})Y)?(?:(?<months>{_NUMBER})M)?"
    f"(?:(?<weeks>{_NUMBER})W)?(?:(?<days>{_NUMBER})D)?"
    f"(?:T(?:(?<hours>{_NUMBER})H)?(?:(?<minutes>{_NUMBER})M)?"
    f"(?:(?<seconds>{_NUMBER})(?:[.,](?<fraction>[0-9]*))?S)?)?)$"
)


def at_instant(value: pl.Expr, instant: pl.Expr) -> pl.Expr:
    """Another datetime in the zone of this one."""
    instant = times.within_calendar(instant)
    named = for_each(times.zone_name(value), instant, _offset, pl.Int64())
    return times.datetime_of(instant, named.fill_null(value.struct["offset"]), value.struct["zone"])


def instant_at(value: pl.Expr, local: pl.Expr) -> pl.Expr:
    """When the clocks in this datetime's zone show another time."""
    local = times.within_calendar(local)
    named = for_each(times.zone_name(value), local, _instant, pl.Int64())
    return named.fill_null(local - value.struct["offset"])


def _offset(zone: str, instant: pl.Expr) -> pl.Expr:
    return zones.offset_at(instant, zone)


def _instant(zone: str, local: pl.Expr) -> pl.Expr:
    return zones.instant_of(local, zone, lenient=True)


def add(value: pl.Expr, duration: pl.Expr, sign: int) -> pl.Expr:
    """An ISO 8601 duration. A day is a day on the calendar, and an hour is 60 minutes."""

    def convert(arguments: pl.Series) -> pl.Series:
        rows = arguments.struct.unnest().unnest("duration")
        start, local = pl.col("start"), pl.col("local")
        rows = rows.with_columns(local=times.wall_clock(start).cast(pl.Int64))
        for months in (pl.col("years") * 12, pl.col("months")):
            if rows.select((months != 0).any()).item():
                rows = rows.lazy().with_columns(local=_add_months(local, months)).collect()
        stays = pl.all_horizontal(pl.col("years", "months", "days") == 0)
        moved = instant_at(start, local + pl.col("days") * DAY)
        instant = pl.when(stays).then(times.milliseconds(start)).otherwise(moved) + pl.col("time")
        return rows.with_columns(end=instant).select(at_instant(start, pl.col("end"))).to_series()

    parsed = by_column(duration, lambda texts: _durations(texts, sign), _PARSED)
    return by_column(pl.struct(start=value, duration=parsed), convert, form(Atom.DATETIME))


_PARSED = pl.Struct(dict.fromkeys(["years", "months", "days", "time"], pl.Int64))


def _durations(texts: pl.Series, sign: int) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0) * sign

    fraction = pl.col("fraction").str.pad_end(3, "0").str.head(3).cast(pl.Int64).fill_null(0)
    fraction *= pl.when(pl.col("seconds").str.starts_with("-")).then(-sign).otherwise(sign)
    time = part("hours") * HOUR + part("minutes") * MINUTE + part("seconds") * SECOND + fraction
    valid = ~pl.col("whole").str.contains("[Tt]$")
    parts = texts.str.extract_groups(_DURATION).struct.unnest()
    return parts.select(
        years=part("years").clip(-(10**6), 10**6),
        months=part("months").clip(-(10**7), 10**7),
        days=part("weeks") * 7 + part("days"),
        time=pl.when(valid).then(time),
    ).to_struct()


def _month_number(clock: pl.Expr) -> pl.Expr:
    return clock.dt.year().cast(pl.Int64) * 12 + clock.dt.month() - 1


def _add_months(local: pl.Expr, months: pl.Expr) -> pl.Expr:
    """A day that the month does not have becomes its last."""
    clock = times.within_calendar(local).cast(pl.Datetime("ms"))
    month = _month_number(clock) + months
    day = times.month_start(month) + clock.dt.day() - 1
    return day.clip(upper_bound=times.month_start(month + 1) - 1) * DAY + local % DAY


def elapsed(end: pl.Expr, start: pl.Expr, unit: int) -> pl.Expr:
    return (times.milliseconds(end) - times.milliseconds(start)).truncdiv(unit)


def months_between(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    """Whole months, on the calendar of the start's zone."""

    def convert(clocks: pl.Series) -> pl.Series:
        late, early = pl.max_horizontal("end", "start"), pl.min_horizontal("end", "start")
        months = _month_number(late) - _month_number(early)
        short = _add_months(early.cast(pl.Int64), months) > late.cast(pl.Int64)
        sign = (pl.col("end") - pl.col("start")).cast(pl.Int64).sign()
        return clocks.struct.unnest().lazy().select((months - short) * sign).collect().to_series()

    there = times.wall_clock(at_instant(start, times.milliseconds(end)))
    return by_column(pl.struct(end=there, start=times.wall_clock(start)), convert, pl.Int64())
