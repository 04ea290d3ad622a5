"""Making datetimes and taking them apart."""

import polars as pl

from pigstream.functions.casts.zones import DAY, HOUR, MINUTE, UTC, Zone, offset_at
from pigstream.functions.nested import once, unless_null

_FURTHEST = 250_000 * 365 * DAY
"""From 1970. Polars' calendar ends soon after."""


def within_calendar(milliseconds: pl.Expr) -> pl.Expr:
    return pl.when(milliseconds.is_between(-_FURTHEST, _FURTHEST)).then(milliseconds)


def datetime_of(instant: pl.Expr, offset: pl.Expr, name: pl.Expr) -> pl.Expr:
    """`name` is the zone's, or is empty for a fixed offset."""
    parts = pl.struct(instant=instant, offset=offset.cast(pl.Int32), zone=name)
    return unless_null(instant, parts)


def in_zone(instant: pl.Expr, zone: Zone = UTC) -> pl.Expr:
    """The datetime that is so many milliseconds after 1970 began."""
    instant = within_calendar(instant.cast(pl.Int64))
    name = pl.lit(zone if isinstance(zone, str) else "")
    return datetime_of(instant, offset_at(instant, zone), name)


def from_polars(time: pl.Expr) -> pl.Expr:
    """A Polars Date or Datetime as a datetime in UTC."""
    return in_zone(time.dt.epoch("ms"))


def to_polars(value: pl.Expr) -> pl.Expr:
    """For a format that has one zone for a whole column."""
    return milliseconds(value).cast(pl.Datetime("ms", "UTC"))


def milliseconds(value: pl.Expr) -> pl.Expr:
    return value.struct["instant"]


def zone_name(value: pl.Expr) -> pl.Expr:
    """Null for a fixed offset."""
    return pl.when(value.struct["zone"] != "").then(value.struct["zone"])


def wall_clock(value: pl.Expr) -> pl.Expr:
    """What a clock in the value's own zone shows, as a Polars Datetime without a zone."""
    both = value.struct.with_fields(local=pl.field("instant") + pl.field("offset"))
    return both.struct["local"].cast(pl.Datetime("ms"))


def month_start(months: pl.Expr) -> pl.Expr:
    """The days from 1970 to the first of a month, where January of year 0 is month 0."""
    year, month = (months - 2) // 12, (months - 2) % 12  # from March, so that leap days come last
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


def iso_text(value: pl.Expr) -> pl.Expr:
    return once(value, _iso_text, pl.String())


def _iso_text(value: pl.Expr) -> pl.Expr:
    clock = wall_clock(value).dt.to_string("%Y-%m-%dT%H:%M:%S%.3f").str.strip_prefix("+")
    offset = value.struct["offset"]
    seconds = offset.abs() % MINUTE // 1000
    seconds_text = pl.when(seconds > 0).then(":" + padded(seconds, 2)).otherwise(pl.lit(""))
    suffix = pl.when(offset == 0).then(pl.lit("Z")).otherwise(offset_text(offset) + seconds_text)
    return clock + suffix


def offset_text(offset: pl.Expr, separator: str = ":") -> pl.Expr:
    sign, size = pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+")), offset.abs()
    return sign + padded(size // HOUR, 2) + separator + padded(size % HOUR // MINUTE, 2)


def padded(number: pl.Expr, digits: int) -> pl.Expr:
    return number.cast(pl.String).str.zfill(digits + (number < 0).cast(pl.UInt32))
