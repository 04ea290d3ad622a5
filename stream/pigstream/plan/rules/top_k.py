"""Fold a LIMIT into the ORDER before it, which then keeps only so many rows from each task."""

from dataclasses import replace

from pigstream.model.types import Schema
from pigstream.plan.expressions import Literal
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Limit, Node, Order, Project


def top_k(plan: Plan) -> Plan:
    return plan.rewritten(_fold)


def _fold(node: Node) -> Node:
    match node:
        case Limit(count=Literal(value=int(count))):
            return _limited(node.input, max(count, 0), node.within) or node
    return node


def _limited(node: Node, count: int, within: Schema) -> Node | None:
    if isinstance(node, Order) and node.within == within:
        return replace(node, limit=count if node.limit is None else min(count, node.limit))
    if isinstance(node, Project) and (input := _limited(node.input, count, within)):
        return replace(node, inputs=(input,))
    return None
