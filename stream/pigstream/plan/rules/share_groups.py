"""Group one input by the same keys only once, however many statements do it."""

from collections import defaultdict
from dataclasses import replace

from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Group, Node, Project


def share_groups(plan: Plan) -> Plan:
    siblings: dict[object, list[Group]] = defaultdict(list)
    for group in plan.all(Group):
        if not group.bags:
            siblings[type(group), group.input, group.keys].append(group)
    family: dict[Node, list[Group]] = {g: groups for groups in siblings.values() for g in groups}
    shared: dict[Node, Node] = {}

    def share(original: Node, node: Node) -> Node:
        if len(family.get(original, ())) < 2 or not isinstance(node, Group):
            return node
        eldest, folds = (
            family[original][0],
            {f.output: f for g in family[original] for f in g.folds},
        )
        group = shared.setdefault(eldest, replace(node, folds=tuple(folds.values())))
        return Project(node.origin, (group,), node.fields)

    return plan.rebuilt(share)
