"""An outer join of which only the unmatched rows are kept needs just the other side's keys."""

from dataclasses import replace

from pigstream.model.types import Schema
from pigstream.plan import expressions as e
from pigstream.plan.binder.relation import unique
from pigstream.plan.dropping import always_dropped
from pigstream.plan.graph import Plan
from pigstream.plan.narrowing import is_kept_by
from pigstream.plan.nodes import Group, Join, Node, Project


def skip_matched_rows(plan: Plan) -> Plan:
    def skip(original: Node, node: Node) -> Node:
        if not isinstance(node, Join) or node.how not in ("left", "right") or node.nulls_match:
            return node
        side = int(node.how == "left")
        other, keys = node.inputs[side], unique(node.keys[side])
        if not (keys and other.has_changes) or is_kept_by(other, keys):
            return node
        if not always_dropped(plan, original, lambda test: _wants_null(test, keys)):
            return node
        blanks = tuple((field, e.null(field.type)) for field in other.fields if field not in keys)
        distinct = Group(node.origin, (other,), "distinct", keys)
        inputs = list(node.inputs)
        inputs[side] = Project(node.origin, (distinct,), keys, blanks)
        return replace(node, inputs=tuple(inputs))

    return plan.rebuilt(skip)


def _wants_null(test: e.Expr, keys: Schema) -> bool:
    match test:
        case e.Apply(arguments=(e.Column(field=field),)):
            return test.kernel.name == "is null" and field in keys
    return False
