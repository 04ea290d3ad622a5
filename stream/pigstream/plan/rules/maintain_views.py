"""Keep a group over a range as a view, if what leaves the range can be subtracted from it.

A group over a view's rows, such as a total or a count of keys, becomes a view in the same way.
"""

from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Filter, Flatten, Group, Node, Project, Range, View


def maintain_views(plan: Plan) -> Plan:
    return plan.rewritten(_maintain)


def _maintain(node: Node) -> Node:
    if not isinstance(node, Group) or node.bags:
        return node
    if all(fold.aggregate.retracts for fold in node.folds) and _has_changes(node.input):
        return View(node.origin, node.inputs, node.verb, node.keys, node.folds)
    return node


def _has_changes(node: Node) -> bool:
    """Whether a row comes out the same on leaving the range as it did on entering."""
    while isinstance(node, Project | Filter | Flatten):
        if any(isinstance(x, e.BatchId) for root in node.expressions() for x in e.walk(root)):
            return False
        node = node.input
    return isinstance(node, Range | View)
