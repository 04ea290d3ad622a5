"""ORDER and LIMIT."""

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.types import UNTYPED, Atom, Field
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.nodes import ROW_WISE, Limit, Node, Order, Scalar


def bind_order(context: Context, syntax: s.Order) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    descending: dict[Field, bool] = {}
    for key in syntax.keys:
        for field in rows.fields_for([named.value for named in rows.spread([key.key])]):
            descending.setdefault(field, key.descending)
    return context.made(_ordered(rows, descending), rows.relation.schema)


def bind_limit(context: Context, syntax: s.Limit) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if context.streaming and not _is_ordered(rows.node):
        rows.node = _ordered(rows, {})
    count = rows.value(syntax.count)
    if count.type not in (Atom.INT, Atom.LONG, *UNTYPED) or e.fields_in(count) & {
        *rows.relation.schema
    }:
        hint = "give a whole number, or a scalar such as totals.n / 10"
        raise ScriptError("this is not a count of rows", hint, syntax.count.place)
    count = e.cast(count, Atom.LONG) if count.type in UNTYPED else count
    return context.made(Limit(context.origin, (rows.node,), count), rows.relation.schema)


def _ordered(rows: Rows, descending: dict[Field, bool]) -> Node:
    """On a stream the remaining fields break ties, so that a replay keeps the same rows."""
    if rows.context.streaming:
        descending |= {field: False for field in rows.relation.schema if field not in descending}
    return Order(rows.context.origin, (rows.node,), tuple(descending), tuple(descending.values()))


def _is_ordered(node: Node) -> bool:
    while isinstance(node, (*ROW_WISE, Scalar, Limit)):
        node = node.input
    return isinstance(node, Order)
