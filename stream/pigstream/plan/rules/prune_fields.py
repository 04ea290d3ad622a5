"""Make no field that nothing uses, across shuffles, state and UDFs."""

from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Node, Project


def prune_fields(plan: Plan) -> Plan:
    def prune(original: Node, node: Node) -> Node:
        node = node.pruned(plan.needed.get(original, set()))
        if isinstance(node, Project) and node.fields == node.input.fields:
            return node.input
        return node

    return plan.rebuilt(prune)
