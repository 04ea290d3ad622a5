"""Do not sort rows that are only going to be added up."""

from dataclasses import replace

from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Filter, Group, Node, Order, Project


def drop_unseen_order(plan: Plan) -> Plan:
    return plan.rewritten(_drop)


def _drop(node: Node) -> Node:
    # An aggregate that can be combined in pieces cannot depend on the order of its rows.
    if isinstance(node, Group) and not node.bags and (input := _unsorted(node.input)):
        return replace(node, inputs=(input,))
    return node


def _unsorted(node: Node) -> Node | None:
    if isinstance(node, Order) and node.limit is None:
        return node.input
    if isinstance(node, Project | Filter) and (input := _unsorted(node.input)):
        return replace(node, inputs=(input,))
    return None
