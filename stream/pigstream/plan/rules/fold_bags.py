"""Aggregate while grouping, so that `GROUP` then `COUNT(bag)` need never build the bag.

`bag.field` likewise gets a narrower bag of its own. The new fields travel wherever the bag does.
"""

from collections import defaultdict
from dataclasses import replace

from pigstream.model.types import Field
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Fold, Gather, Group, Node, Project


def fold_bags(plan: Plan) -> Plan:
    bags = {bag.output: bag for group in plan.all(Group) for bag in group.bags}
    for group in plan.all(Group):  # a bag that is itself a key leaves its parts behind
        for key in group.keys:
            bags.pop(key, None)
    made: dict[Field, dict[object, Fold | Gather]] = defaultdict(dict)

    def fold(expression: e.Expr) -> e.Expr:
        match expression:
            case (
                e.Reduce(arguments=(e.Column(field=field),))
                | e.Pick(arguments=(e.Column(field=field),))
            ) if field in bags:
                key, part = _part_of(bags[field], expression)
                return e.column(made[field].setdefault(key, part).output)
        return expression

    folded = {n: n.map_expressions(lambda x: e.transform(x, fold)) for n in plan.nodes}

    def rebuild(original: Node, current: Node) -> Node:
        node = replace(folded[original], inputs=current.inputs)
        if isinstance(node, Group):
            parts = [part for bag in node.bags for part in made[bag.output].values()]
            folds = tuple(part for part in parts if isinstance(part, Fold))
            narrow = tuple(part for part in parts if isinstance(part, Gather))
            return replace(node, folds=node.folds + folds, bags=node.bags + narrow)
        if isinstance(node, Project):
            beside = tuple(part.output for field in node.kept for part in made[field].values())
            return replace(node, kept=node.kept + beside)
        return node

    return plan.rebuilt(rebuild)


def _part_of(bag: Gather, use: e.Reduce | e.Pick) -> tuple[object, Fold | Gather]:
    """What the group must make for this use of its bag, and a key that equal uses share."""
    output = Field(None, use.type)
    if isinstance(use, e.Pick):
        row = tuple(e.value_at(bag.row, position) for position in use.positions)
        return use.positions, replace(bag, output=output, row=row)
    aggregate = use.aggregate
    argument = (
        (bag.member or e.TRUE) if aggregate.counts_rows else e.value_at(bag.row, use.position)
    )
    argument = e.cast(argument, aggregate.parameter or argument.type)
    fold = Fold(output, aggregate, argument, bag.side)
    return (aggregate.name, aggregate.measures, use.position), fold
