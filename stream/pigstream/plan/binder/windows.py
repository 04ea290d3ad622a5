"""LOAD and STORE with WindowStore and WindowHbaseStore.

WindowHbaseStore is sugar: its STORE counts rows by their first field, and its LOAD adds the counts.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pigstream.functions.aggregates import COUNT_STAR, TOTAL
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located, unsupported
from pigstream.model.options import LONGEST_MS, format_duration, parse_duration, parse_options
from pigstream.model.types import Atom, Field, Ragged, Schema, is_ragged
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import declare, generated
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.steps import Named
from pigstream.plan.nodes import Fold, Group, Range, StoreWindow

ROWS, COUNTS = "WindowStore", "WindowHbaseStore"
_NOT_BUILT = ("StateStore", "SessionStore")


@dataclass(frozen=True)
class WindowUse:
    function: str
    retain: int
    """In milliseconds."""


def window_use(using: s.Using) -> WindowUse | None:
    """None if this is some other load or store function."""
    name = using.function.rpartition(".")[2].lower()
    function = next((f for f in (ROWS, COUNTS, *_NOT_BUILT) if f.lower() == name), None)
    if function is None:
        return None
    with located(using.place):
        if function in _NOT_BUILT:
            raise unsupported(function)
        arguments = using.arguments
        if function == COUNTS and arguments and "=" not in arguments[0]:
            arguments = arguments[1:]  # the column family, which does not change the rows
        options = parse_options(arguments, ["retain"], function)
        return WindowUse(function, parse_duration(options.get("retain", "0")))


def bind_store_window(context: Context, syntax: s.Store, use: WindowUse) -> StoreWindow:
    if "," in syntax.location or not syntax.location.strip():
        hint = "STORE into a name, such as 'seen', and give the range when you LOAD it"
        raise ScriptError(f"{syntax.location!r} is not a window's name", hint, syntax.place)
    rows = Rows(context, context.relation(syntax.input))
    node, schema = rows.node, rows.relation.schema
    if use.function == COUNTS:
        (key,) = rows.fields_for([e.value_at(rows.relation.row, 0)])
        count = Fold(Field("count", Atom.LONG), COUNT_STAR, e.TRUE)
        node = Group(context.origin, (rows.node,), "group", (key,), (count,))
        schema = (key.named("key"), count.output)
    name, retain = syntax.location.strip(), -(-use.retain // context.interval)
    return StoreWindow(context.origin, (node,), schema, name, use.function == COUNTS, retain)


def window_name(location: str) -> str:
    return location.partition(",")[0].strip()


def bind_load_window(
    context: Context, syntax: s.Load, use: WindowUse, stored: Callable[[], Schema]
) -> Relation:
    """`stored` binds the window's STORE, which in a loop cannot be done before this LOAD."""
    first, last = _ends(syntax.location, context.interval)
    declared, counted = syntax.declared or (), use.function == COUNTS
    types = [field.type for field in declared[: 1 if counted else None]]
    if types and None not in types and Atom.BYTES not in types:
        fields = [Field(field.name, field.type) for field in declared if field.type][: len(types)]
        fields += [Field("count", Atom.LONG)] * counted
    else:
        fields = [field.fresh() for field in stored()]
    origin = context.origin
    rows = Rows(
        context,
        context.made(
            Range(origin, (), window_name(syntax.location), first, last, tuple(fields)), fields
        ),
    )
    if counted:
        key, count = fields
        total = Fold(count.fresh(), TOTAL, e.column(count))
        node = Group(origin, (rows.node,), "group", (key,), (total,))
        rows = Rows(context, context.made(node, node.fields))
    if not declared:
        return rows.relation
    parts = [Named(field.name, e.column(field)) for field in rows.relation.schema]
    return generated(
        rows, declare(parts if is_ragged(fields) else parts[: len(declared)], declared)
    )


def check_range(range: Range, store: StoreWindow) -> None:
    """That a typed AS, taken on trust, fits what is stored."""
    with located(range.origin.place):
        stored = [e.column(field) for field in store.schema]
        if len(range.fields) > len(stored) and not is_ragged(store.schema):
            message = f"AS names {len(range.fields)} fields, and {store.window} has {len(stored)}"
            raise ScriptError(message)
        stored_as(range, store)


def stored_as(range: Range, store: StoreWindow) -> list[e.Expr]:
    """A range's fields, in terms of the window's."""
    stored = [e.column(field) for field in store.schema]
    return [
        stored[0] if isinstance(field.type, Ragged) else e.cast(e.value_at(stored, i), field.type)
        for i, field in enumerate(range.fields)
    ]


def _ends(location: str, interval: int) -> tuple[int, int]:
    name, *ends = (part.strip() for part in location.split(","))
    if len(ends) == 3:
        raise unsupported("a range with EVERY")
    if len(ends) != 2:
        hint = f"write 'NAME,FROM,TO': '{name},-6,-1' is the six batches before this one"
        raise ScriptError(f"{location!r} is not a range", hint)
    if ends[0] == "*" or ends[0].startswith("after:"):
        raise unsupported(f"a range from {ends[0]}")
    first, last = _offset(ends[0], interval, start=True), _offset(ends[1], interval, start=False)
    if first > last:
        hint = f"the older end comes first, as in '{name},-6,-1' or '{name},-4h,0'"
        raise ScriptError(f"the range from {ends[0]} to {ends[1]} holds no batch", hint)
    return first, last


def _offset(text: str, interval: int, *, start: bool) -> int:
    match = re.fullmatch(r"(-?)([0-9]{1,15})\s*([a-z]*)", text)
    if not match:
        raise ScriptError(f"{text!r} is not an end of a range", "write -6 for batches, or -4h")
    sign, digits, unit = match.groups()
    if not sign and int(digits):
        raise ScriptError(f"{text} is in the future", f"a range counts back: write -{text}")
    length = parse_duration(digits + unit) if unit else int(digits) * interval
    if length > LONGEST_MS:
        raise ScriptError(f"{text} reaches further back than the limit of 100 years")
    if length % interval:
        hint = (
            f"write -{format_duration((length // interval + 1) * interval)}, or change the interval"
        )
        message = f"{text} is not a multiple of the batch interval, {format_duration(interval)}"
        raise ScriptError(message, hint)
    # A duration counts back from the current batch's end, so that batch is its first step.
    return -(length // interval) + (1 if unit and start else 0)
