"""LOAD from named state."""

from collections.abc import Callable
from dataclasses import replace

from pigstate.sessions import END, SESSION, START, TIME, Rules
from pigstream.functions.aggregates import TOTAL
from pigstream.functions.event_times import AS_DATETIME
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located
from pigstream.model.types import Atom, BagOf, Field, is_ragged, members_of
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import declare, generated
from pigstream.plan.binder.ranges import parse_range
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.state_stores import COUNTS, SESSIONS, TABLE
from pigstream.plan.binder.steps import Named, tuple_of


def bind_load(
    context: Context, syntax: s.Load, name: str, function: str, store: Callable[[], n.StoreState]
) -> Relation:
    """`store` binds the state's STORE, which in a loop cannot be done before this LOAD."""
    if function in (TABLE, SESSIONS) and "," in syntax.location:
        raise ScriptError(f"{function} has no ranges", f"write LOAD '{name}'")
    declared = syntax.declared or ()
    if function == SESSIONS:
        rows = _sessions(context, store())
    else:
        types = [field.type for field in declared[: 1 if function == COUNTS else None]]
        if types and None not in types and Atom.BYTES not in types:
            fields = [Field(f.name, f.type) for f in declared[: len(types)] if f.type]
            fields += [Field("count", Atom.LONG)] * (function == COUNTS)
        else:
            fields = [field.fresh() for field in store().schema]
        rows = _panes(context, syntax, name, function, fields)
    if not declared:
        return rows.relation
    parts = [Named(field.name, e.column(field)) for field in rows.relation.schema]
    named = parts if is_ragged(rows.relation.schema) else parts[: len(declared)]
    return generated(rows, declare(named, declared))


def _panes(context: Context, syntax: s.Load, name: str, function: str, fields: list[Field]) -> Rows:
    origin, outputs = context.origin, tuple((field, "") for field in fields)  # until `resolved`
    node: n.Node
    if function == TABLE:
        node = n.Latest(origin, (), name, outputs, last=-1)
    else:
        node = n.Range(origin, (), name, outputs, *parse_range(context, syntax.location))
    if function == COUNTS:
        key, count = fields
        total = n.Fold(count.fresh(), TOTAL, e.column(count))
        node = n.Group(origin, (node,), "group", (key,), (total,))
    return Rows(context, context.made(node, node.fields))


def resolved(node: n.Range | n.Latest, store: n.StoreState) -> n.Node:
    """With the stored fields, and casts to a typed AS, which was taken on trust."""
    declared = node.fields
    with located(node.origin.place):
        if len(declared) > len(store.schema) and not is_ragged(store.schema):
            has = f"{store.name} has {len(store.schema)}"
            raise ScriptError(f"AS names {len(declared)} fields, and {has}")
        stored = [field.fresh() for field in store.schema]
        for i, field in enumerate(declared[: len(stored)]):
            stored[i] = field if field.type == stored[i].type else stored[i]
        row = list(map(e.column, stored))
        casts = tuple(
            (field, e.cast(e.value_at(row, i), field.type))
            for i, field in enumerate(declared)
            if field not in stored
        )
    source = replace(node, outputs=tuple(zip(stored, store.columns, strict=True)))
    if isinstance(source, n.Latest) and isinstance(store, n.StoreTable):
        source = replace(source, first=-store.ttl, key=store.key)
    return n.Project(node.origin, (source,), tuple(f for f in declared if f in stored), casts)


def _sessions(context: Context, store: n.StoreState) -> Rows:
    """They are groups of rows, so that only what the script reads of their bags is kept."""
    assert isinstance(store, n.StoreSessions)
    row = {column: field.fresh() for column, field in store.stored.items() if column != TIME}
    own = {column: Field(column, Atom.LONG) for column in (SESSION, START, END)}
    delays = Rules(context.interval, store.gap, store.longest).delays
    outputs = tuple((field, column) for column, field in (row | own).items())
    ended = n.Ended(context.origin, (), store.name, outputs, delays=delays)

    bag = Field("rows", BagOf(members_of(list(row.values()))))
    keys = [Named(row[column].name, e.column(row[column])) for column in store.key]
    gather = n.Gather(bag, tuple(map(e.column, row.values())))
    by = (*own.values(), *(row[column] for column in store.key))
    group = n.Group(context.origin, (ended,), "group", by, bags=(gather,))
    rows = Rows(context, context.made(group, group.fields))
    parts = [
        Named("key", tuple_of(keys) if keys[1:] else keys[0].value),
        *(Named(name, e.apply(AS_DATETIME, [e.column(own[name])])) for name in (START, END)),
        Named("rows", e.column(bag)),
    ]
    return Rows(context, generated(rows, parts))
