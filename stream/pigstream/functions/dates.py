"""The date built-ins."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from pigstream.functions import date_patterns
from pigstream.functions.casts import times, zones
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.date_arithmetic import add, elapsed, months_between
from pigstream.functions.nested import for_each, once
from pigstream.functions.signatures import failing, fixed, overloads
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import UNTYPED, Atom, form

TEXT, TIME = Atom.CHARARRAY, Atom.DATETIME

UNITS = {
    "Weeks": 7 * zones.DAY,
    "Days": zones.DAY,
    "Hours": zones.HOUR,
    "Minutes": zones.MINUTE,
    "Seconds": zones.SECOND,
    "MilliSeconds": 1,
}
_FIELDS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "GetYear": lambda clock: clock.dt.year(),
    "GetMonth": lambda clock: clock.dt.month(),
    "GetDay": lambda clock: clock.dt.day(),
    "GetHour": lambda clock: clock.dt.hour(),
    "GetMinute": lambda clock: clock.dt.minute(),
    "GetSecond": lambda clock: clock.dt.second(),
    "GetMilliSecond": lambda clock: clock.dt.millisecond(),
    "GetWeek": lambda clock: clock.dt.week(),
    "GetWeekYear": lambda clock: clock.dt.iso_year(),
}


def parse_with_pattern(text: pl.Expr, pattern: str) -> pl.Expr:
    """A Polars Datetime, by a pattern such as `yyMMddHHmmss`. Text that does not fit gives null."""
    joda = re.sub("('[^']*')|X+", lambda piece: piece[1] or "Z", pattern)  # Java's own has X
    return times.to_polars(date_patterns.read(text, joda, zones.UTC))


def batch_time(name: str, interval: int, batches_on: int) -> Kernel:
    """The start of the batch that comes so many after the one whose number it is given."""
    return Kernel(name, (Atom.LONG,), TIME, lambda n: times.in_zone((n + batches_on) * interval))


def fixed_time(milliseconds: int, settings: Mapping[str, str]) -> Kernel:
    zone = zones.default_zone(settings)
    return Kernel("CurrentTime", (), TIME, lambda: times.in_zone(pl.lit(milliseconds), zone))


def by_pattern(
    call: Call,
    value: pl.Expr,
    pattern: pl.Expr,
    build: Callable[[pl.Expr, str], pl.Expr],
    result: Atom,
) -> pl.Expr:
    """The pattern is the call's second argument. A bad one that is not a constant gives null."""
    if isinstance(constant := call.constants.get(1), str):
        return build(value, constant)

    def attempt(text: str, values: pl.Expr) -> pl.Expr | None:
        try:
            return build(values, text)
        except ScriptError:
            return None

    return for_each(pattern, value, attempt, form(result))


def check_pattern(call: Call) -> None:
    if isinstance(pattern := call.constants.get(1), str):
        date_patterns.write(pl.first(), pattern)


def _from_text(call: Call) -> list[Kernel]:
    """ToDate of one, two and three chararrays."""
    check_pattern(call)
    default, named = zones.default_zone(call.settings), call.constants.get(2)
    if isinstance(named, str) and zones.zone_named(named) is None:
        raise ScriptError(f"{named!r} is not a time zone", zones.ZONE_HINT)

    def read(text: pl.Expr, pattern: pl.Expr, zone: zones.Zone = default) -> pl.Expr:
        return by_pattern(call, text, pattern, partial(date_patterns.read, zone=zone), TIME)

    def there(name: str, pair: pl.Expr) -> pl.Expr | None:
        if (zone := zones.zone_named(name) if name else default) is None:
            return None
        instant = times.milliseconds(read(pair.struct[0], pair.struct[1], zone))
        return once(instant, partial(times.in_zone, zone=zone), form(TIME))

    def read_in_zone(text: pl.Expr, pattern: pl.Expr, zone: pl.Expr) -> pl.Expr:
        return for_each(
            zone.fill_null(""), pl.struct(text=text, pattern=pattern), there, form(TIME)
        )

    iso = failing("ToDate cannot read '{}' as an ISO 8601 date", given=1)
    two = failing("ToDate cannot read '{}' as '{}'", given=1)
    three = failing("ToDate cannot read '{}' as '{}' in the zone '{}'", given=1)
    return [
        Kernel("ToDate", (TEXT,), TIME, partial(parse_iso, zone=default), iso),
        Kernel("ToDate", (TEXT, TEXT), TIME, read, two),
        Kernel("ToDate", (TEXT, TEXT, TEXT), TIME, read_in_zone, three),
    ]


def _to_date(call: Call) -> Kernel | Aggregate:
    if len(call.types) == 1 and call.types[0] in UNTYPED:
        hint = "cast it to chararray for ISO 8601, or to long for milliseconds"
        raise ScriptError("ToDate cannot tell what this bytearray holds", hint)
    in_zone = partial(times.in_zone, zone=zones.default_zone(call.settings))
    return overloads(*_from_text(call), Kernel("ToDate", (Atom.LONG,), TIME, in_zone))(call)


def _to_string(call: Call) -> Kernel | Aggregate:
    check_pattern(call)

    def write(value: pl.Expr, pattern: pl.Expr) -> pl.Expr:
        return by_pattern(call, value, pattern, date_patterns.write, TEXT)

    def fails(result: pl.Expr, value: pl.Expr, pattern: pl.Expr) -> pl.Expr:
        why = failing("ToString cannot use the pattern '{}'", given=0)
        return pl.when(value.is_not_null()).then(why(result, pattern))

    return overloads(
        Kernel("ToString", (TIME,), TEXT, times.iso_text),
        Kernel("ToString", (TIME, TEXT), TEXT, write, None if call.constants.get(1) else fails),
    )(call)


def _duration(name: str, sign: int) -> Builtin:
    def fails(result: pl.Expr, value: pl.Expr, duration: pl.Expr) -> pl.Expr:
        why = failing(f"{name} cannot use '{{}}' as an ISO 8601 duration, such as P1DT2H", given=1)
        return pl.when(value.is_not_null()).then(why(result, duration))

    return overloads(Kernel(name, (TIME, TEXT), TIME, partial(add, sign=sign), fails))


def _field(name: str) -> Builtin:
    return fixed(
        name, [TIME], Atom.INT, lambda t: _FIELDS[name](times.wall_clock(t)).cast(pl.Int32)
    )


DIFFERENCES: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "YearsBetween": lambda end, start: months_between(end, start).truncdiv(12),
    "MonthsBetween": months_between,
    **{f"{name}Between": partial(elapsed, unit=unit) for name, unit in UNITS.items()},
}

BUILTINS: dict[str, Builtin] = {
    "ToDate": _to_date,
    "ToDateISO": lambda call: overloads(_from_text(call)[0])(call),
    "ToDate2ARGS": lambda call: overloads(_from_text(call)[1])(call),
    "ToDate3ARGS": lambda call: overloads(_from_text(call)[2])(call),
    "ToString": _to_string,
    "ToMilliSeconds": fixed("ToMilliSeconds", [TIME], Atom.LONG, times.milliseconds),
    "ToUnixTime": fixed(
        "ToUnixTime", [TIME], Atom.LONG, lambda t: times.milliseconds(t).truncdiv(1000)
    ),
    "AddDuration": _duration("AddDuration", 1),
    "SubtractDuration": _duration("SubtractDuration", -1),
    **{name: _field(name) for name in _FIELDS},
    **{name: fixed(name, [TIME, TIME], Atom.LONG, f) for name, f in DIFFERENCES.items()},
}
