"""The part of a keyed bolt's work that can be done on some of its rows, and done again."""

from pigstream.operators import grouping, ordering
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Group, Order


def combine(node: Group | Order, rows: Rows) -> Rows:
    """Rows -> a partial result."""
    return recombine(node, grouping.lift(node, rows) if isinstance(node, Group) else rows)


def recombine(node: Group | Order, partials: Rows) -> Rows:
    """Several partial results -> one."""
    return (
        grouping.merge(node, partials)
        if isinstance(node, Group)
        else ordering.order(node, partials)
    )


def finish(node: Group | Order, partial: Rows) -> Rows:
    return grouping.finish(node, partial) if isinstance(node, Group) else partial
