"""Keep a keyed step's result, and work it out again only for the keys whose rows have changed.

That is worth its memory where the step makes few rows of many, as a top-k does, or where only its
changes are written.
"""

from dataclasses import replace

from pigstream.model.types import Schema
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.graph import Plan
from pigstream.plan.narrowing import narrowed, rows_for
from pigstream.plan.rules.maintain_views import maintained


def rework_groups(plan: Plan) -> Plan:
    able: set[n.Node] = set()
    for node in plan.nodes:
        inputs = node.inputs[:1] if isinstance(node, n.Lookup) else node.inputs
        if node.has_changes or (able.issuperset(inputs) and _follows(node)):
            able.add(node)
    wanted = {store.input for store in plan.all(n.Store) if store.changes_by}
    wanted.update(node for node in able if _reduces(plan, node))
    for node in reversed(plan.nodes):
        if node in wanted and node in able and not node.has_changes:
            wanted.update(node.inputs)

    def rework(original: n.Node, node: n.Node) -> n.Node:
        if isinstance(node, n.Linear) and len(plan.consumers[original.input]) == 1:
            return _inside(node)
        if original not in wanted or original not in able:
            return node
        node = maintained(node)
        return node if node.has_changes else _reworked(node)

    return plan.rebuilt(rework)


def _follows(node: n.Node) -> bool:
    """Whether it can have changes if its inputs do."""
    if node.cadence is n.Cadence.PERIODIC or not node.repeatable:
        return False
    summed = isinstance(node, n.Group) and node.retracts
    return isinstance(node, n.Linear | n.Lookup) or summed or bool(_keys(node)[0])


def _keys(node: n.Node) -> tuple[Schema, ...]:
    """Of its own rows, and then of each input's."""
    match node:
        case n.Group() | n.Attach():
            return (node.keys,) * (1 + len(node.inputs))
        case n.Order() | n.Limit():
            return node.within, node.within
        case n.Join() if node.how != "full":
            return node.keys[node.how == "right"], *node.keys
    return ((),)


def _reduces(plan: Plan, node: n.Node) -> bool:
    if isinstance(node, n.Group) and node.bags:
        values = (x for step in plan.consumers[node] for x in step.expressions())
        parts = (part for value in values for part in e.walk(value))
        return any(isinstance(part, e.Apply) and part.kernel.name == "TOP" for part in parts)
    return isinstance(node, n.Group) or (isinstance(node, n.Order) and node.limit is not None)


def _reworked(node: n.Node) -> n.Node:
    own, *keys = _keys(node)
    leaves: list[tuple[n.Node, Schema]] = []

    def note(kept: n.Node, key: Schema) -> n.Node:
        leaves.append((kept, key))
        return kept

    for input, key in zip(node.inputs, keys, strict=True):
        narrowed(input, key, note)
    kept, kept_keys = zip(*leaves, strict=True)
    touched = n.Touched(node.origin, kept, kept_keys, tuple(field.fresh() for field in own))
    probes = (rows_for(touched, *leaf) for leaf in leaves)
    pairs = zip(node.inputs, keys, strict=True)
    inputs = tuple(narrowed(input, key, lambda *_: next(probes)) for input, key in pairs)
    return n.Rework(node.origin, (replace(node, inputs=inputs), touched), own)


def _inside(step: n.Node) -> n.Node:
    """A step that reads a reworked group's bags is reworked too, so that they need not be kept."""
    rework = step.input
    if not isinstance(rework, n.Rework) or not isinstance(step, n.Project | n.Check | n.Filter):
        return step
    group = rework.input
    while isinstance(group, n.Linear):
        group = group.input
    bags = {bag.output for bag in group.bags} if isinstance(group, n.Group) else set()
    if not step.repeatable or bags.isdisjoint(rework.fields):
        return step
    if isinstance(step, n.Project):
        step = replace(step, kept=tuple(dict.fromkeys((*step.kept, *rework.keys))))
    return replace(rework, inputs=(replace(step, inputs=(rework.input,)), rework.inputs[1]))
