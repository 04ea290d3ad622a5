"""Time zones. Instants and local times are both milliseconds since 1970 here."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from pigstream.model.errors import ScriptError

Zone = int | str
"""A fixed offset in milliseconds, or a name such as Europe/Paris."""

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
UTC = 0
ZONE_HINT = "write an offset such as +08:00, or a name such as America/New_York"

_SETTING = "pig.datetime.default.tz"


@lru_cache(1024)
def zone_named(name: str) -> Zone | None:
    if name in ("UTC", "Etc/UTC"):
        return UTC
    if offset := re.fullmatch(r"([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?", name):
        return int(f"{offset[1]}1") * (int(offset[2]) * HOUR + int(offset[3] or 0) * MINUTE)
    if not name[:1].isalpha():
        return None
    try:
        pl.Series([0], dtype=pl.Datetime("ms")).dt.convert_time_zone(name)
    except pl.exceptions.ComputeError:
        return None
    return name


def host_zone() -> Zone:
    place = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    return zone_named(place.rpartition("zoneinfo/")[2]) or UTC


def default_zone(settings: Mapping[str, str]) -> Zone:
    if not (name := settings.get(_SETTING)):
        return host_zone()
    if (zone := zone_named(name)) is None:
        raise ScriptError(f"{_SETTING} is {name!r}, which is not a time zone", ZONE_HINT)
    return zone


def offset_at(instant: pl.Expr, zone: Zone) -> pl.Expr:
    if isinstance(zone, int):
        return pl.lit(zone, pl.Int64)
    there = instant.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone)
    return there.dt.replace_time_zone(None).cast(pl.Int64) - instant


def instant_of(local: pl.Expr, zone: Zone, *, lenient: bool = False) -> pl.Expr:
    """A time that comes twice is the first. One that the clocks skip is null, or else later."""
    if isinstance(zone, int):
        return local - zone
    naive = local.cast(pl.Datetime("ms"))
    there = naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    instant = there.cast(pl.Int64)
    return instant.fill_null(local - offset_at(local - DAY, zone)) if lenient else instant
