"""Bring the order of a stream's rows to the tables and sessions that they are stored in.

Joins and reading processes shuffle rows, and two STOREs split them, so the order is a field.
"""

from dataclasses import replace

from pigstream.plan import nodes as n
from pigstream.plan.binder.ordering import is_ordered
from pigstream.plan.graph import Plan


def carry_arrival(plan: Plan) -> Plan:
    able: set[n.Node] = set(plan.streams)
    for node in plan.nodes:
        if (inputs := _carriers(node, able)) and able.issuperset(inputs):
            able.add(node)
    stores = (s for s in plan.all(n.StoreState) if not isinstance(s, n.StoreWindow))
    carrying: set[n.Node] = {s for s in stores if s.input in able and not is_ordered(s.input)}
    for node in reversed(plan.nodes):
        if node in carrying:
            carrying.update(_carriers(node, able))

    def carry(original: n.Node, node: n.Node) -> n.Node:
        match node if original in carrying else None:
            case n.Load() | n.StoreState() as end:
                return replace(end, arrival=True)
            case n.Project() as project:
                return replace(project, kept=(*project.kept, n.ARRIVAL))
            case n.Union() as union:
                return replace(union, outputs=(*union.outputs, n.ARRIVAL))
        return node

    return plan.rebuilt(carry) if carrying else plan


def _carriers(node: n.Node, able: set[n.Node]) -> list[n.Node]:
    """The inputs whose rows' order its own rows take."""
    if isinstance(node, n.Join):
        return [input for input in node.inputs if input in able][:1]
    if isinstance(node, n.Scalar | n.Attach | n.Rank | n.StoreState):
        return [node.input]
    return list(node.inputs) if isinstance(node, n.Linear) else []
