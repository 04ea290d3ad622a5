"""Turn a join with a view on its keys into a lookup, which costs what the other side holds."""

from pigstream.model.types import Atom, Field
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Cadence, Filter, Join, Lookup, Node, Project, View


def probe_views(plan: Plan) -> Plan:
    return plan.rewritten(_probe)


def _probe(node: Node) -> Node:
    if isinstance(node, Join) and node.keys[0] and not node.nulls_match:
        for side, other_side_kept in ((1, "left"), (0, "right")):
            if node.how in ("inner", other_side_kept) and (lookup := _lookup(node, side)):
                return lookup
    return node


def _lookup(join: Join, side: int) -> Node | None:
    rows, view = join.inputs[1 - side], join.inputs[side]
    steps: list[Project | Filter] = []
    while isinstance(view, Project | Filter):
        steps.append(view)
        view = view.input
    if not isinstance(view, View) or rows.cadence is Cadence.STATIC:
        return None

    # Redo the steps between the view and the join, on the copies that the lookup makes.
    copies = {field: field.fresh() for field in view.fields}
    values: dict[Field, e.Expr] = {field: e.column(copy) for field, copy in copies.items()}
    found = Field(None, Atom.BOOLEAN)
    tests: list[e.Expr] = [e.column(found)]
    for step in reversed(steps):
        if isinstance(step, Filter):
            tests.append(e.substitute(step.condition, values))
        else:
            values.update({f: e.substitute(value, values) for f, value in step.computed})

    probing = {}
    for own, other in zip(join.keys[side], join.keys[1 - side], strict=True):
        if isinstance(value := values[own], e.Column):
            probing[value.field] = other
    if len(probing) != len(join.keys[side]) or set(probing) != {copies[k] for k in view.keys}:
        return None

    keys = tuple(probing[copies[key]] for key in view.keys)
    outputs = tuple((copy, field) for field, copy in copies.items())
    result: Node = Lookup(join.origin, (rows, view), keys, outputs, found)
    matched = e.operate("and", *tests)
    computed = {field: values[field] for field in join.inputs[side].fields}
    if join.how == "inner":
        result = Filter(join.origin, (result,), matched)
    else:
        computed = {field: e.only_if(matched, value) for field, value in computed.items()}
    return Project(join.origin, (result,), rows.fields, tuple(computed.items()))
