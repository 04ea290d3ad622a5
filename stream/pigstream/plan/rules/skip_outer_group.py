"""Drop the GROUP under a nested FOREACH when all that it gives is its keys.

If no group can lose all its rows on the way, as with DISTINCT or a top-k, the regrouped inner rows
have every key themselves, and the input is read once.
"""

from pigstream.plan.expressions import Literal
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Attach, Draw, Group, Limit, Node, Order, Project


def skip_outer_group(plan: Plan) -> Plan:
    return plan.rewritten(_skip)


def _skip(node: Node) -> Node:
    if not isinstance(node, Attach):
        return node
    outer, inner = node.inputs
    steps = []
    while isinstance(outer, Project):
        steps.append(outer)
        outer = outer.input
    if not isinstance(outer, Group) or outer.fields != node.keys:
        return node
    source = inner
    while source is not outer.input:
        if not _keeps_every_group(source):
            return node
        source = source.input
    for step in reversed(steps):
        inner = Project(step.origin, (inner,), step.kept + node.attached, step.computed)
    return inner


def _keeps_every_group(node: Node) -> bool:
    match node:
        case Limit(count=Literal(value=int(count))) | Order(limit=int(count)):
            return count > 0
    return isinstance(node, Project | Group | Order | Draw)
