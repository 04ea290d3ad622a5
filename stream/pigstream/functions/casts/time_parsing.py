"""Text -> datetime, by a regular expression whose groups are named after the fields of a date.

The fields are year, short_year, month, month_name, day, day_of_year, week, weekday, weekday_name,
hour, hour_from_1, half_hour, half_hour_from_1, half, minute, second, fraction, offset and zone.
"""

import re
from datetime import UTC, datetime

import polars as pl

from pigstream.functions.casts import times
from pigstream.functions.casts.zones import DAY, HOUR, MINUTE, SECOND, Zone, instant_of, zone_named
from pigstream.functions.nested import by_column, for_each
from pigstream.model.types import Atom, form

MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
OFFSET = "Z|[+-][0-9]{2}(?::?[0-9]{2})?"
AMERICAN_ZONES = {
    "E": "America/New_York",
    "C": "America/Chicago",
    "M": "America/Denver",
    "P": "America/Los_Angeles",
}
"""By the first letter of EST, EDT and so on: the only abbreviations that Joda reads."""

_RANGES = {
    "month": (1, 12),
    "weekday": (1, 7),
    "hour": (0, 23),
    "hour_from_1": (1, 24),
    "half_hour": (0, 11),
    "half_hour_from_1": (1, 12),
    "minute": (0, 59),
    "second": (0, 59),
}
_DATE = "(?:-(?P<month>[0-9]{1,2})(?:-(?P<day>[0-9]{1,2}))?)?"
_RARE_DATES = ["-(?P<day_of_year>[0-9]{3})", "-W(?P<week>[0-9]{1,2})(?:-(?P<weekday>[0-9]))?"]
_TIME = (
    "(?:[T ](?:(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{1,2})"
    "(?::(?P<second>[0-9]{1,2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?)?)?"
    f"(?P<offset>{OFFSET})?)?"
)


def parse_iso(text: pl.Expr, zone: Zone, keep_offset: bool = True) -> pl.Expr:
    """As Pig reads ISO 8601. An offset in the text is kept, and text without one is in `zone`."""

    def convert(texts: pl.Series) -> pl.Series:
        spaced = texts.str.find(" ", literal=True).fill_null(10) == 10
        rows = pl.select(text=pl.when(spaced).then(texts), time=pl.lit(None, form(Atom.DATETIME)))
        for date in (_DATE, *_RARE_DATES):
            regex = f"(?P<year>[+-]?[0-9]{{1,9}}){date}{_TIME}"
            found = parse_fields(pl.col("text"), regex, zone, keep_offset=keep_offset)
            rows = rows.with_columns(time=pl.col("time").fill_null(found))
            rows = rows.with_columns(text=pl.when(pl.col("time").is_null()).then("text"))
            if rows["text"].is_null().all():
                break
        return rows["time"]

    return by_column(text, convert, form(Atom.DATETIME))


def iso_datetime(text: pl.Expr) -> pl.Expr:
    """ISO 8601, down to a bare year, as a Polars Datetime. It is in UTC unless it says."""
    return times.to_polars(parse_fields(text, "(?P<year>[0-9]{4})" + _DATE + _TIME, 0))


def parse_fields(text: pl.Expr, regex: str, zone: Zone, *, keep_offset: bool = False) -> pl.Expr:
    """In `zone`, unless the text names another. What is not a date gives null."""

    def convert(texts: pl.Series) -> pl.Series:
        fields = _groups(texts, f"(?i)^{regex}$")
        fields = fields.with_columns(_number(name).alias(name) for name in fields.columns)
        fields = fields.lazy().with_columns(local=_local(fields.columns)).collect()
        local, offset = pl.col("local"), pl.col("offset")
        result = _there(local, zone)
        if "zone" in fields.columns:
            result = for_each(pl.col("zone"), local, _in_zone_named, form(Atom.DATETIME))
        if "offset" in fields.columns:
            kept = times.datetime_of(local - offset, offset, pl.lit(""))
            shifted = kept if keep_offset else times.in_zone(local - offset, zone)
            result = pl.when(offset.is_null()).then(result).otherwise(shifted)
        return fields.lazy().select(result).collect().to_series()

    return by_column(text, convert, form(Atom.DATETIME))


def _there(local: pl.Expr, zone: Zone) -> pl.Expr:
    return times.in_zone(instant_of(local, zone), zone)


def _in_zone_named(name: str, local: pl.Expr) -> pl.Expr | None:
    if re.fullmatch("[ECMP][SD]T", name):
        name = AMERICAN_ZONES[name[0]]
    zone = zone_named("UTC" if name in ("UT", "GMT") else name)
    return None if zone is None else _there(local, zone)


def _groups(texts: pl.Series, regex: str) -> pl.DataFrame:
    """A column for each group that is used, and `matched`.

    Most columns of dates have their digits in the same places in every row. Slicing those is
    several times as fast as capturing.
    """
    text, frame = pl.col("text"), texts.to_frame("text")
    sample = texts.drop_nulls().first()
    if isinstance(sample, str) and len(sample) < 100 and (first := re.fullmatch(regex, sample)):
        shape = re.sub("[0-9]", "[0-9]", pl.escape_regex(sample))
        if texts.str.contains(f"^{shape}$").all() and texts.str.contains(regex).all():
            spans = {name: first.span(name) for name, part in first.groupdict().items() if part}
            slices = {name: text.str.slice(a, b - a) for name, (a, b) in spans.items()}
            return frame.select(**slices, matched=text.is_not_null())
    groups = text.str.extract_groups(f"(?P<matched>{regex})").struct.unnest()
    return frame.select(groups).with_columns(pl.col("matched").is_not_null())


def _number(name: str) -> pl.Expr:
    text = pl.col(name)
    match name:
        case "matched" | "zone":
            return text
        case "month_name" | "weekday_name":
            names = (MONTHS if name == "month_name" else WEEKDAYS).lower().split()
            numbers = {word[:3]: i for i, word in enumerate(names, 1)}
            return text.str.head(3).str.to_lowercase().replace_strict(numbers, default=None)
        case "half":
            return (text.str.to_lowercase() == "pm").cast(pl.Int64)
        case "fraction":
            return text.str.pad_end(3, "0").str.head(3).cast(pl.Int64)
        case "offset":
            digits = text.str.slice(1).str.replace(":", "", literal=True).str.pad_end(4, "0")
            number = digits.cast(pl.Int64)
            size = number // 100 * HOUR + number % 100 * MINUTE
            size = pl.when(number % 100 >= 60).then(DAY).otherwise(size)
            return pl.when(text.str.starts_with("-")).then(-size).otherwise(size)
        case "short_year":  # from 80 years ago to 19 years ahead
            number, earliest = text.cast(pl.Int64), datetime.now(UTC).year - 80
            nearby = earliest + (number - earliest) % 100
            return pl.when(text.str.contains("^[0-9]{2}$")).then(nearby).otherwise(number)
    return text.cast(pl.Int64, strict=False)


def _local(present: list[str]) -> pl.Expr:
    """The fields as milliseconds on the wall clock, or null if one is out of range."""

    def given(*names: str) -> bool:
        return any(name in present for name in names)

    def field(default: int, *names: str) -> pl.Expr:
        found = [pl.col(name) for name in names if name in present]
        return pl.coalesce(*found, pl.lit(default, pl.Int64))

    has_date = given("month", "month_name", "day", "day_of_year", "week", "weekday", "weekday_name")
    january = field(2000 if has_date else 1970, "year", "short_year").clip(-(10**6), 10**6) * 12
    months = january + field(1, "month", "month_name") - 1
    start, end = times.month_start(months), times.month_start(months + 1)
    days = start + field(1, "day") - 1
    if given("day_of_year"):
        start, end = times.month_start(january), times.month_start(january + 12)
        days = start + field(1, "day_of_year") - 1
    elif given("week"):  # the first week of a year is the one that holds January 4th
        start, end = (_monday(times.month_start(january + i) + 3) for i in (0, 12))
        days = start + (field(1, "week") - 1) * 7
    valid = [pl.col("matched"), days >= start, days < end, field(0, "offset").abs() < DAY]
    valid += [field(r[0], name).is_between(*r) for name, r in _RANGES.items() if name in present]
    if given("weekday", "weekday_name"):
        days = _monday(days) + field(1, "weekday", "weekday_name") - 1
    hour = field(0, "hour", "hour_from_1") % 24
    if not given("hour", "hour_from_1"):
        hour = field(0, "half_hour", "half_hour_from_1") % 12 + field(0, "half") * 12
    time = hour * HOUR + field(0, "minute") * MINUTE + field(0, "second") * SECOND
    local = pl.when(*valid).then(days * DAY + time + field(0, "fraction"))
    return times.within_calendar(local)


def _monday(days: pl.Expr) -> pl.Expr:
    return days - (days + 3) % 7
