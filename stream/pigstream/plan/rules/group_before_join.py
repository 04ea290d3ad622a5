"""Aggregate a JOIN's larger input first, if the result is to be grouped by the join's key.

The join then meets each key once, and a second group adds up what it repeats.
"""

from dataclasses import replace

from pigstream.functions.aggregates import TOTAL
from pigstream.model.functions import Aggregate
from pigstream.model.types import NUMBERS, Atom
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Fold, Group, Join, Load, Node
from pigstream.plan.rules.sizes import IN_MEMORY_BYTES, table_bytes

_MOST_RATIO = 32  # a much smaller table probably drops most rows, which then need no grouping
_PLAIN = (Atom.INT, Atom.LONG, Atom.CHARARRAY, Atom.BYTES)


def group_before_join(plan: Plan) -> Plan:
    def regroup(original: Node, node: Node) -> Node:
        match node:
            case Group(inputs=(Join(how="inner", nulls_match=False) as join,), bags=()) if len(
                plan.consumers[original.input]
            ) == 1 and _by_its_keys(node, join):
                return _grouped(node, join, 0) or _grouped(node, join, 1) or node
        return node

    return plan if plan.streams else plan.rebuilt(regroup)


def _by_its_keys(group: Group, join: Join) -> bool:
    plain = all(key.type in _PLAIN for key in group.keys)
    return plain and bool(group.keys) and set(group.keys) in map(set, join.keys)


def _grouped(group: Group, join: Join, side: int) -> Node | None:
    large, small = join.inputs[side], join.inputs[1 - side]
    arguments = group.expressions()
    if not e.fields_in(*arguments) <= set(large.fields) or not isinstance(small, Load):
        return None
    # A cast that fails is reported, but not for a row that the join drops.
    if any(isinstance(p, e.Cast) and e.may_fail(p) for a in arguments for p in e.walk(a)):
        return None
    size, other = table_bytes(large) or 0, table_bytes(small) or 0
    if not 2 * other < size <= min(_MOST_RATIO * other, IN_MEMORY_BYTES):
        return None
    early, late = [], []
    for fold in group.folds:
        if not (again := _of_results(fold.aggregate)):
            return None
        early.append(replace(fold, output=fold.output.fresh()))
        late.append(Fold(fold.output, again, e.column(early[-1].output)))
    keys = tuple(dict.fromkeys(join.keys[side]))
    first = replace(group, inputs=(large,), keys=keys, folds=tuple(early))
    joined = replace(join, inputs=(small, first) if side else (first, small))
    return replace(group, inputs=(joined,), folds=tuple(late))


def _of_results(aggregate: Aggregate) -> Aggregate | None:
    """What gives the aggregate of some rows from that of each part of them."""
    if aggregate.type not in NUMBERS:  # nor is a UDF's, whatever it is called
        return None
    if aggregate.name in ("COUNT", "COUNT_STAR"):
        return TOTAL
    return aggregate if aggregate.name in ("SUM", "MIN", "MAX") else None
