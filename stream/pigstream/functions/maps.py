"""Building maps and taking them apart."""

from collections.abc import Callable

import polars as pl

from pigstream.functions.bag_items import ITEM, OWNER, by_item, distinct
from pigstream.functions.bags import shared_type
from pigstream.functions.casts.map_order import in_java_order
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import pack
from pigstream.functions.signatures import fits, mismatch
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import (
    Atom,
    BagOf,
    MapOf,
    Member,
    TupleOf,
    form,
    is_ragged,
)

_KEYS = BagOf((Member(None, Atom.CHARARRAY),))
_KEY, _VALUE = pl.element().struct.field("0"), pl.element().struct.field("1")


def _last_for_each_key(entries: pl.Expr, type: MapOf) -> pl.Expr:
    is_last = pack([OWNER, ITEM.struct.field("0")]).is_last_distinct()
    return by_item(entries, type.entries, lambda items: items.filter(is_last))


def _to_map(call: Call) -> Kernel:
    types = call.types
    if len(types) == 1 and isinstance(types[0], BagOf):
        return _from_bag(types[0])
    if len(types) % 2 or not all(fits(key, Atom.CHARARRAY) for key in types[::2]):
        raise mismatch("TOMAP", types, "pairs of a chararray key and a value, or a bag of them")
    type = MapOf(shared_type(types[1::2]))
    keys = [call.constants.get(i) for i in range(0, len(types), 2)]
    may_repeat = len(keys) > 1 and (None in keys or len(set(keys)) < len(keys))

    def build(*values: pl.Expr) -> pl.Expr:
        if not values:
            return pl.lit([], form(type))
        entries = pl.list([pack(values[i : i + 2]) for i in range(0, len(values), 2)])
        return _last_for_each_key(entries, type) if may_repeat else entries

    return Kernel("TOMAP", (Atom.CHARARRAY, type.value) * len(keys), type, build)


def _from_bag(bag: BagOf) -> Kernel:
    members = bag.members
    if is_ragged(members):
        type = MapOf(Atom.VARIANT)
    elif len(members) == 2 and fits(members[0].type, Atom.CHARARRAY):
        type = MapOf(members[1].type)
    else:
        raise mismatch("TOMAP", [bag], "a bag whose tuples are a chararray key and a value")
    return Kernel("TOMAP", (type.entries,), type, lambda bag: _last_for_each_key(bag, type))


def _map_type(name: str, call: Call) -> MapOf:
    match call.types:
        case [MapOf() as type]:
            return type
    raise mismatch(name, call.types, "a map")


def _key_set(call: Call) -> Kernel:
    type = _map_type("KEYSET", call)
    return Kernel("KEYSET", (type,), _KEYS, lambda map: in_java_order(map, type).list.eval(_KEY))


def _values(name: str, finish: Callable[[pl.Expr, BagOf], pl.Expr]) -> Builtin:
    def choose(call: Call) -> Kernel:
        type = _map_type(name, call)
        result = BagOf((Member(None, type.value),))

        def build(map: pl.Expr) -> pl.Expr:
            return finish(in_java_order(map, type).list.eval(_VALUE), result)

        return Kernel(name, (type,), result, build)

    return choose


def _inverse(call: Call) -> Kernel:
    type = _map_type("INVERSEMAP", call)
    if isinstance(type.value, TupleOf | BagOf):
        raise mismatch("INVERSEMAP", call.types, "a map whose values are not tuples or bags")
    inverse = MapOf(_KEYS)

    def invert(entries: pl.DataFrame) -> pl.DataFrame:
        text = to_text(ITEM.struct.field("1"), type.value)
        flat = entries.select(OWNER, text=text, keys=ITEM.struct.field("0"))
        groups = flat.group_by(OWNER, "text", maintain_order=True).agg("keys")
        return groups.select(OWNER, item=pack([pl.col("text"), pl.col("keys")]))

    def fails(_: pl.Expr, map: pl.Expr) -> pl.Expr:
        has_null = map.list.eval(_VALUE.is_null()).list.any()
        return pl.when(has_null).then(pl.lit("INVERSEMAP was given a null value"))

    def build(map: pl.Expr) -> pl.Expr:
        return by_item(map, inverse.entries, invert)

    return Kernel("INVERSEMAP", (type,), inverse, build, fails)


BUILTINS: dict[str, Builtin] = {
    "INVERSEMAP": _inverse,
    "KEYSET": _key_set,
    "TOMAP": _to_map,
    "VALUELIST": _values("VALUELIST", lambda values, _: values),
    "VALUESET": _values("VALUESET", distinct),
}
