"""datafu.pig.sessions. Each takes a bag that is sorted by its first field, a time."""

import os
import re
from collections.abc import Callable

import polars as pl

from pigstream.functions.bag_items import ITEM, OWNER, by_item, extended
from pigstream.functions.bag_operations import field_at
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.casts.times import milliseconds
from pigstream.functions.casts.zones import default_zone
from pigstream.functions.constructors import bag_with_schema, label, options
from pigstream.functions.signatures import mismatch
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, BagOf, Member


def _longest_gap(text: str) -> int:
    """In milliseconds."""
    parts = re.fullmatch(r"(?=.)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:([\d.]{1,13})S)?", text.upper())
    if not parts:
        raise ValueError
    hours, minutes, seconds = map(float, parts.groups("0"))
    return round(((hours * 60 + minutes) * 60 + seconds) * 1000)


def _time(name: str, call: Call, type: BagOf, item: pl.Expr) -> pl.Expr:
    value = field_at(name, item, type.members, 0)
    match type.members[0].type:
        case Atom.LONG:
            return value
        case Atom.DATETIME:
            return milliseconds(value)
        case Atom.CHARARRAY:
            return milliseconds(parse_iso(value, default_zone(call.settings)))
    raise mismatch(name, call.types, "a bag whose first field is ISO 8601 text or milliseconds")


def _fails(name: str, time: pl.Expr) -> Callable[..., pl.Expr]:
    def fails(_: pl.Expr, bag: pl.Expr) -> pl.Expr:
        times = bag.list.eval(time)
        return (
            pl.when(times.list.drop_nulls().list.len().ne_missing(times.list.len()) | bag.is_null())
            .then(pl.lit(f"{name} was given a null bag, or a time that it cannot read"))
            .when(times.list.diff().list.min() < 0)
            .then(pl.lit(f"{name} was given a bag that is not sorted by time"))
        )

    return fails


def _count(call: Call) -> Kernel:
    name = "SessionCount"
    type, gap = bag_with_schema(name, call), options(name, call, _longest_gap, "'30m'")
    time = _time(name, call, type, pl.element())

    def build(bag: pl.Expr) -> pl.Expr:
        starts = bag.list.eval(time).list.diff().list.eval((pl.element() > gap).fill_null(True))
        return starts.list.sum().cast(pl.Int64)

    return Kernel(name, (type,), Atom.LONG, build, _fails(name, time))


def _random_uuids(count: int) -> pl.Series:
    digits = pl.Series([os.urandom(16 * count).hex()]).str.extract_all(".{32}")
    layout = "(.{8})(.{4}).(.{3}).(.{3})", "${1}-${2}-4${3}-8${4}-"
    return digits.explode(empty_as_null=False).str.replace(*layout)


def _sessionize(call: Call) -> Kernel:
    name = "Sessionize"
    type, gap = bag_with_schema(name, call), options(name, call, _longest_gap, "'30m'")
    result = BagOf((*type.members, Member("session_id", Atom.CHARARRAY)))
    is_first = (OWNER.diff() != 0) | (_time(name, call, type, ITEM).diff() > gap)

    def identify(items: pl.DataFrame) -> pl.DataFrame:
        starts = items.select(is_first.fill_null(True)).to_series()
        ids = _random_uuids(int(starts.sum())).gather(starts.cum_sum() - 1)
        return items.with_columns(item=extended(ITEM, type, pl.lit(ids)))

    def build(bag: pl.Expr) -> pl.Expr:
        return by_item(bag, result, identify)

    fails = _fails(name, _time(name, call, type, pl.element()))
    return Kernel(name, (type,), result, build, fails, label=label(name, call))


BUILTINS: dict[str, Builtin] = {"SessionCount": _count, "Sessionize": _sessionize}
