"""Aggregate a range by itself before it is COGROUPed with a stream, so that it can be a view."""

from dataclasses import replace

from pigstream.model.functions import Aggregate, Measure
from pigstream.model.types import Atom, Field, Type
from pigstream.plan import expressions as e
from pigstream.plan.binder.grouping import kept_apart
from pigstream.plan.costs import sources_of_changes
from pigstream.plan.graph import Plan
from pigstream.plan.narrowing import is_kept_by
from pigstream.plan.nodes import Fold, Group, Node, Project, Range, Union

_ONLY = Measure(lambda value: value, lambda values: values.drop_nulls().first())


def _only(type: Type) -> Aggregate:
    return Aggregate("value", None, type, (_ONLY,), lambda value: value)


PRESENT = _only(Atom.BOOLEAN)
"""True for a key that the folded side has, and otherwise null."""


def fold_cogroup_sides(plan: Plan) -> Plan:
    return plan.rewritten(_fold)


def _fold(node: Node) -> Node:
    if not isinstance(node, Group) or not isinstance(union := node.input, Union):
        return node
    if node.verb != "cogroup" or not node.keys:
        return node
    long = [rows.has_changes and not _is_one_pane(rows) for rows in union.inputs]
    if all(long):
        return node
    group, results = node, []
    whole = {bag.side for bag in node.bags} | {f.side for f in node.folds if f.side is None}
    for side, rows in enumerate(union.inputs):
        if long[side] and not whole & {side, None} and not is_kept_by(rows, node.keys[:-1]):
            group, own = _folded(group, side)
            results += own
    if group is node:
        return node
    kept = tuple(field for field in node.fields if field in group.fields)
    return Project(node.origin, (group,), kept, tuple(results))


def _is_one_pane(rows: Node) -> bool:
    """Such a range is a stream that comes late."""
    return all(isinstance(s, Range) and s.length == 1 for s in sources_of_changes(rows))


def _folded(group: Group, side: int) -> tuple[Group, list[tuple[Field, e.Expr]]]:
    """The group with one row for each of the side's keys, and how to get the side's aggregates."""
    origin, union, (*keys, apart) = group.origin, group.input, group.keys
    own = [fold for fold in group.folds if fold.side == side]
    folds = tuple(replace(fold, output=fold.output.fresh(), side=None) for fold in own)
    marker = Field(None, Atom.BOOLEAN)
    added = (marker, *(fold.output for fold in folds))
    fields = (*union.fields, *added)

    inputs = list(union.inputs)
    inputs[side] = Group(origin, (inputs[side],), "group", tuple(keys), folds)
    for number, rows in enumerate(inputs):
        values: dict[Field, e.Expr] = {f: e.null(f.type) for f in fields if f not in rows.fields}
        if number == side:
            values |= {marker: e.TRUE, apart: kept_apart(list(map(e.column, keys)), side)}
        inputs[number] = Project(origin, (rows,), rows.fields, tuple(values.items()))

    present, *picked = (Fold(f.fresh(), _only(f.type), e.column(f), side) for f in added)
    present = replace(present, aggregate=PRESENT)
    absent = e.operate("is null", e.column(present.output))
    results: list[tuple[Field, e.Expr]] = []
    for fold, pick in zip(own, picked, strict=True):
        arms = (absent, e.of_no_rows(fold.aggregate, fold.argument.type), e.column(pick.output))
        emptiness = fold.aggregate.name == "IsEmpty"
        results.append((fold.output, absent if emptiness else e.Choose(fold.output.type, arms)))
    others = (fold for fold in group.folds if fold.side != side)
    merged = Union(origin, tuple(inputs), fields)
    return replace(group, inputs=(merged,), folds=(*others, present, *picked)), results
