"""A statement keeps its value between the batches in which it runs."""

from collections.abc import Callable
from dataclasses import replace

from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import Cadence, Hold, Node


def hold_values(plan: Plan) -> Plan:
    """Wherever running it again in a later batch might give other rows."""

    def may_differ(node: Node) -> bool:
        steps = (step for step in walk([node]) if step.cadence is not Cadence.STATIC)
        return node.cadence is Cadence.PERIODIC or not all(step.repeatable for step in steps)

    return _held(plan, may_differ)


def hold_tables(plan: Plan) -> Plan:
    """And where it would give the same rows, but only by reading whole tables again."""
    return _held(plan, lambda node: not node.has_changes)


def _held(plan: Plan, worth: Callable[[Node], bool]) -> Plan:
    holds: dict[Node, Node] = {}

    def hold(node: Node) -> Node:
        for input in node.inputs:
            slower = input.trigger and input.trigger != node.trigger
            if slower and input not in holds and not isinstance(input, Hold) and worth(input):
                holds[input] = Hold(input.origin, (input,))
        inputs = tuple(i if i.trigger == node.trigger else holds.get(i, i) for i in node.inputs)
        return node if inputs == node.inputs else replace(node, inputs=inputs)

    return plan.rewritten(hold)
