"""Where a result keeps only the keys of a batch, look those up, and read no more of the state."""

from dataclasses import replace
from math import inf

import polars as pl

from pigstate import FOREVER
from pigstream.model.types import Atom, Field, Schema, form
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.dropping import always_dropped, fails
from pigstream.plan.graph import Plan, walk
from pigstream.plan.narrowing import can_be_probed, is_kept_by, keyed, lookup, narrowed, rows_for
from pigstream.plan.rules.fold_cogroup_sides import PRESENT


def probe_views(plan: Plan) -> Plan:
    return plan.rebuilt(_Prober(plan).probe) if plan.streams else plan


class _Prober:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._sizes: dict[n.Node, float] = {}

    def probe(self, original: n.Node, node: n.Node) -> n.Node:
        match node:
            case n.Join() if node.keys[0]:
                for side, other_side_kept in ((1, "left"), (0, "right")):
                    rows, state = node.inputs[1 - side], node.inputs[side]
                    if node.how in ("inner", other_side_kept) and self._worth(rows, state):
                        return _looked_up(node, side) or self._narrowed(node, side, node.keys)
            case n.Attach() if node.keys and self._worth(*node.inputs):
                return self._narrowed(node, 1, (node.keys, node.keys))
            case n.Group(verb="cogroup", inputs=(n.Union() as union,)) if node.keys:
                return replace(node, inputs=(self._cogrouped(original, node, union),))
        return node

    def _narrowed(self, node: n.Node, side: int, keys: tuple[Schema, Schema]) -> n.Node:
        inputs = list(node.inputs)
        inputs[side] = self._asked(inputs[1 - side], keys[1 - side], inputs[side], keys[side])
        return replace(node, inputs=tuple(inputs))

    def _cogrouped(self, original: n.Node, group: n.Group, union: n.Union) -> n.Node:
        keys = group.keys[:-1]
        for side, rows in enumerate(union.inputs):
            larger = [state for state in union.inputs if self._worth(rows, state)]
            if larger and always_dropped(self._plan, original, _Without(group, side).drops):
                inputs = (
                    self._asked(rows, keys, i, keys) if i in larger else i for i in union.inputs
                )
                return replace(union, inputs=tuple(inputs))
        return union

    def _asked(self, askers: n.Node, asked: Schema, state: n.Node, keys: Schema) -> n.Node:
        """The state, with no more rows than it takes to answer for the askers' keys."""
        copies = tuple((field.fresh(), e.column(field)) for field in asked)
        wanted = n.Project(askers.origin, (askers,), (), copies)
        distinct = n.Group(askers.origin, (wanted,), "distinct", wanted.fields)
        return narrowed(state, keys, lambda kept, own: rows_for(distinct, kept, own))

    def _worth(self, rows: n.Node, state: n.Node) -> bool:
        if state.cadence is n.Cadence.PERIODIC and not isinstance(state, n.Hold):
            return False  # an index would be kept up in every batch, to be read in a few
        few, many = self._size(rows), self._size(state)
        return few < many and (few == 1 or many >= FOREVER)

    def _size(self, root: n.Node) -> float:
        """About how many batches' rows it has. Tables outrank ranges, and side tables all."""
        sizes = self._sizes
        for node in () if root in sizes else walk([root]):
            match node:
                case _ if node.cadence is n.Cadence.STATIC:
                    sizes[node] = inf
                case n.Range():
                    sizes[node] = node.length
                case n.Latest() | n.Hold():
                    sizes[node] = FOREVER
                case (
                    n.Group(keys=(), bags=()) | n.Limit(within=()) | n.Order(within=(), limit=int())
                ):
                    sizes[node] = 1
                case n.Lookup() | n.Scalar() | n.Attach():
                    sizes[node] = sizes[node.input]
                case _:
                    sizes[node] = max((sizes[input] for input in node.inputs), default=1)
        return sizes[root]


class _Without:
    """A COGROUP's row for a key that one of its inputs lacks."""

    def __init__(self, group: n.Group, side: int) -> None:
        self._empty = {bag.output for bag in group.bags if bag.side == side}
        own = (fold for fold in group.folds if fold.side == side)
        self._known = {f.output: _of_no_rows(f) for f in own if isinstance(f.output.type, Atom)}
        if len(group.input.inputs) == 2:  # so the key comes from the other
            for fold in (fold for fold in group.folds if fold.side == 1 - side):
                if fold.aggregate is PRESENT or fold.aggregate.name == "IsEmpty":
                    self._known[fold.output] = pl.lit(fold.aggregate is PRESENT)

    def drops(self, test: e.Expr) -> bool:
        return (isinstance(test, e.Column) and test.field in self._empty) or fails(
            test, self._known
        )


def _of_no_rows(fold: n.Fold) -> pl.Expr:
    nothing = pl.lit(pl.Series(dtype=form(fold.argument.type)))
    return fold.aggregate.finish(*(m.merge(m.lift(nothing)) for m in fold.aggregate.measures))


def _looked_up(join: n.Join, side: int) -> n.Node | None:
    """The join as one probe, followed by the steps between the kept relation and the join."""
    rows, kept, keys = join.inputs[1 - side], join.inputs[side], join.keys[side]
    steps: list[n.Node] = []
    if is_kept_by(kept, keys):
        while isinstance(kept, n.Project | n.Filter):
            steps.append(kept)
            kept = kept.input
        # A filter may drop just some of a key's several rows, which an outer join must not pad.
        if not isinstance(kept, n.View | n.Latest):
            return None
    elif can_be_probed(kept):
        kept = keyed(kept, keys)
    else:
        return None

    copies = {field: field.fresh() for field in kept.fields}
    values: dict[Field, e.Expr] = {field: e.column(copy) for field, copy in copies.items()}
    tests = []
    for step in reversed(steps):
        if isinstance(step, n.Filter):
            tests.append(e.substitute(step.condition, values))
        elif isinstance(step, n.Project):
            values.update({f: e.substitute(value, values) for f, value in step.computed})
    originals = {copy: field for field, copy in copies.items()}
    own = tuple(originals[field] for key in keys for field in e.fields_in(values[key]))

    probe = lookup(rows, join.keys[1 - side], kept, own, tuple(originals), join.nulls_match)
    result: n.Node = replace(probe, origin=join.origin)
    matched = e.operate("and", e.column(probe.found), *tests)
    computed = {field: values[field] for field in join.inputs[side].fields}
    if join.how == "inner":
        result = n.Filter(join.origin, (result,), matched)
    else:
        computed = {field: e.only_if(matched, value) for field, value in computed.items()}
    return n.Project(join.origin, (result,), rows.fields, tuple(computed.items()))
