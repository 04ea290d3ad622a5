"""Aggregate over a nested FILTER in the outer group itself, by nulling the rows that fail it."""

from dataclasses import replace

from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Attach, Filter, Group, Node, Project


def mask_nested_filters(plan: Plan) -> Plan:
    return plan.rewritten(_mask)


def _mask(node: Node) -> Node:
    if not isinstance(node, Attach) or not isinstance(inner := node.inputs[1], Group) or inner.bags:
        return node
    outer, steps = node.input, []
    while isinstance(outer, Project):
        steps.append(outer)
        outer = outer.input
    if not isinstance(outer, Group) or outer.keys != node.keys:
        return node

    rows, arguments = inner.input, [fold.argument for fold in inner.folds]
    while rows is not outer.input:
        if isinstance(rows, Filter):
            arguments = [e.only_if(rows.condition, argument) for argument in arguments]
        elif isinstance(rows, Project):
            arguments = [e.substitute(argument, dict(rows.computed)) for argument in arguments]
        else:
            return node
        rows = rows.input
    folds = (replace(fold, argument=a) for fold, a in zip(inner.folds, arguments, strict=True))
    result: Node = replace(outer, folds=(*outer.folds, *folds))
    for step in reversed(steps):
        result = replace(step, inputs=(result,), kept=step.kept + node.attached)
    return result
