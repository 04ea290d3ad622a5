"""ORDER, LIMIT and RANK."""

from collections.abc import Sequence

from pigstream.language import syntax as s
from pigstream.model.types import Atom, Field
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import generated
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.steps import Named
from pigstream.plan.nodes import ROW_WISE, Attach, Limit, Node, Order, Rank, Scalar


def bind_order(context: Context, syntax: s.Order) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    return context.made(_ordered(rows, _directions(rows, syntax.keys)), rows.relation.schema)


def bind_limit(context: Context, syntax: s.Limit) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if context.streaming and not _is_ordered(rows.node):
        rows.node = _ordered(rows, {})
    count = rows.whole_relation_value(syntax.count, (Atom.INT, Atom.LONG), "a count of rows")
    node = Limit(context.origin, (rows.node,), count, context.within)
    return context.made(node, rows.relation.schema)


def bind_rank(context: Context, syntax: s.Rank) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if keys := _directions(rows, syntax.keys):
        rows.node = _ordered(rows, keys)
    number = Field(f"rank_{rows.relation.alias}", Atom.LONG)
    rows.node = Rank(context.origin, (rows.node,), number, tuple(keys), syntax.dense)
    return generated(rows, [Named(f.name, e.column(f)) for f in (number, *rows.relation.schema)])


def _directions(rows: Rows, keys: Sequence[s.SortKey]) -> dict[Field, bool]:
    """Whether each key is descending."""
    descending: dict[Field, bool] = {}
    for key in keys:
        for field in rows.fields_for([named.value for named in rows.spread([key.key])]):
            descending.setdefault(field, key.descending)
    return descending


def _ordered(rows: Rows, descending: dict[Field, bool]) -> Node:
    """On a stream the remaining fields break ties, so that a replay keeps the same rows."""
    context, rest = rows.context, rows.relation.schema if rows.context.streaming else ()
    keys = descending | {field: False for field in rest if field not in descending}
    return Order(context.origin, (rows.node,), tuple(keys), tuple(keys.values()), context.within)


def _is_ordered(node: Node) -> bool:
    while isinstance(node, (*ROW_WISE, Attach, Scalar, Limit, Rank)):
        node = node.input
    return isinstance(node, Order)
