"""ORDER, LIMIT and RANK."""

from collections.abc import Sequence

import polars as pl

from pigstream.language import syntax as s
from pigstream.model.functions import Kernel
from pigstream.model.types import Atom, BagOf, Field, MapOf, Ragged, TupleOf
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import generated
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.steps import Named
from pigstream.plan.nodes import ROW_WISE, Attach, Limit, Node, Order, Rank, Scalar

# In UTF-16 the last characters of the basic plane come after those that need two units.
_AS_UTF16 = Kernel(
    "utf16",
    (Atom.CHARARRAY,),
    Atom.CHARARRAY,
    lambda text: text.str.replace_all(r"[\ue000-\uffff]", "\U0010ffff$0"),
)


def bind_order(context: Context, syntax: s.Order) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    return context.kept(_ordered(rows, _directions(rows, syntax.keys)), rows.relation)


def bind_limit(context: Context, syntax: s.Limit) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if context.streaming and not is_ordered(rows.node):
        rows.node = _ordered(rows, {})
    count = rows.whole_relation_value(syntax.count, (Atom.INT, Atom.LONG), "a count of rows")
    node = Limit(context.origin, (rows.node,), count, context.within)
    return context.kept(node, rows.relation)


def bind_rank(context: Context, syntax: s.Rank) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if keys := _directions(rows, syntax.keys):
        rows.node = _ordered(rows, keys)
    number = Field(f"rank_{rows.relation.alias}", Atom.LONG)
    rows.node = Rank(context.origin, (rows.node,), number, tuple(keys), syntax.dense)
    return generated(rows, [Named(f.name, e.column(f)) for f in (number, *rows.relation.schema)])


def _directions(rows: Rows, keys: Sequence[s.SortKey]) -> dict[Field, bool]:
    """Whether each key is descending."""
    values = [(n.value, key.descending) for key in keys for n in rows.spread([key.key])]
    in_java = len(values) > 1 or rows.context.enclosing is not None
    descending: dict[Field, bool] = {}
    for value, direction in values:
        for field in rows.fields_for(_sorting_by(value, in_java)):
            descending.setdefault(field, direction)
    return descending


def _sorting_by(value: e.Expr, in_java: bool) -> list[e.Expr]:
    """Values that Polars sorts as Pig sorts this one. Only a lone key is sorted by its bytes."""
    match type := value.type:
        case Atom.CHARARRAY if in_java:
            return [e.apply(_AS_UTF16, [value])]
        case TupleOf():
            parts = (key for member in e.unpack(value) for key in _sorting_by(member, True))
            return [e.operate("is not null", value), *parts]
        case Ragged() | BagOf() | MapOf():
            length = Kernel("length", (type,), Atom.LONG, lambda v: v.list.len().cast(pl.Int64))
            return [e.apply(length, [value]), value]
    return [value]


def _ordered(rows: Rows, descending: dict[Field, bool]) -> Node:
    """On a stream the remaining fields break ties, so that a replay keeps the same rows."""
    context, rest = rows.context, rows.relation.schema if rows.context.streaming else ()
    keys = descending | {field: False for field in rest if field not in descending}
    return Order(context.origin, (rows.node,), tuple(keys), tuple(keys.values()), context.within)


def is_ordered(node: Node) -> bool:
    while isinstance(node, (*ROW_WISE, Attach, Scalar, Limit, Rank)):
        node = node.input
    return isinstance(node, Order)
