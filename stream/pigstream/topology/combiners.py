"""The part of a keyed bolt's work that can be done on some of its rows, and done again."""

import polars as pl

from pigstream.operators import grouping, ordering
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import Group, Order

STEP_ROWS = 3_000_000


def combine(node: Group | Order, rows: Rows) -> Rows:
    """Rows -> a partial result."""
    return recombine(node, grouping.lift(node, rows) if isinstance(node, Group) else rows)


def combine_in_steps(node: Group, rows: Rows) -> Rows:
    """As `combine`, in memory set by the number of groups.

    Given many keys, Polars keeps nearly every row until its input ends.
    """
    lifted = grouping.lift(node, rows)
    held, groups = [lifted.frame.clear().collect()], 0
    for part in lifted.frame.collect_batches(engine="streaming"):
        held.append(part)
        if sum(map(len, held)) > max(STEP_ROWS, 3 * groups):
            held = [
                recombine(node, lifted.having(pl.concat(held, how="vertical_relaxed"))).collect()
            ]
            groups = held[0].height
    return recombine(node, lifted.having(pl.concat(held, how="vertical_relaxed")))


def recombine(node: Group | Order, partials: Rows) -> Rows:
    """Several partial results -> one."""
    return (
        grouping.merge(node, partials)
        if isinstance(node, Group)
        else ordering.order(node, partials)
    )


def finish(node: Group | Order, partial: Rows) -> Rows:
    return grouping.finish(node, partial) if isinstance(node, Group) else partial
