"""Filter a held relation again for each reader, which is cheaper than holding the result too."""

from dataclasses import replace

from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Filter, Node

_CHEAP = {"is null", "is not null", "==", "!=", "<", "<=", ">", ">=", "and", "or", "not"}


def repeat_filters(plan: Plan) -> Plan:
    repeated: set[Node] = set()

    def repeat(original: Node, node: Node) -> Node:
        if any(input in repeated for input in original.inputs):
            pairs = zip(original.inputs, node.inputs, strict=True)
            node = replace(node, inputs=tuple(replace(n) if o in repeated else n for o, n in pairs))
        elif _is_cheap(original) and is_shared(original) and is_shared(original.input):
            repeated.add(original)
        return node

    def is_shared(node: Node) -> bool:
        return len(plan.consumers[node]) > 1

    return plan if plan.streams else plan.rebuilt(repeat)


def _is_cheap(node: Node) -> bool:
    return isinstance(node, Filter) and all(map(_is_simple, e.walk(node.condition)))


def _is_simple(part: e.Expr) -> bool:
    match part:
        case e.Apply():
            return part.kernel.name in _CHEAP
        case e.Cast():
            return not e.may_fail(part)
    return isinstance(part, e.Column | e.Literal)
