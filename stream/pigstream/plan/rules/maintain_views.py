"""Keep a group as a view, if its input has changes and its aggregates can follow them.

Sums of whole numbers follow any changes, even another view's. Other aggregates follow a range,
whose rows leave in the order in which they came.
"""

from pigstream.plan.costs import sources_of_changes
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Group, Node, Range, View


def maintain_views(plan: Plan) -> Plan:
    return plan.rewritten(maintained)


def maintained(node: Node) -> Node:
    if isinstance(node, View) or not isinstance(node, Group) or node.bags:
        return node
    if node.input.has_changes and node.repeatable and (node.retracts or slides(node.input)):
        return View(node.origin, node.inputs, node.verb, node.keys, node.folds)
    return node


def slides(node: Node) -> Range | None:
    """A range with the same ends as all that the node's rows come from, if there is one."""
    sources = sources_of_changes(node)
    ranges = {(r.first, r.last): r for r in sources if isinstance(r, Range)}
    alike = len(ranges) == 1 and all(isinstance(source, Range) for source in sources)
    return next(iter(ranges.values())) if alike else None
