"""Group once for several nested DISTINCTs, and drop the repeats within each group's bags.

Otherwise the rows are held, grouped twice for each DISTINCT, and the results are joined.
"""

from dataclasses import replace

from pigstream.model.functions import Kernel
from pigstream.model.types import NUMBERS, Atom, BagOf, Field, Member
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Attach, Fold, Gather, Group, Node, Project
from pigstream.plan.rules.sizes import IN_MEMORY_BYTES, table_bytes


def distinct_in_bags(plan: Plan) -> Plan:
    rebuilt: dict[Node, Node] = {}

    def merge(original: Node, node: Node) -> Node:
        if isinstance(original, Attach) and (groups := _groups(original, original, plan)):
            sources = {group.input.input if _repeated(group) else group.input for group in groups}
            if len(sources) == 1 and any(map(_repeated, groups)):
                (source,) = sources
                if 0 < (table_bytes(source) or 0) <= IN_MEMORY_BYTES:  # bags cannot go to disk
                    node = _with_projects(original, _as_one(groups, rebuilt[source]))
        rebuilt[original] = node
        return node

    return plan if plan.streams else plan.rebuilt(merge)


def _groups(node: Node, top: Attach, plan: Plan) -> list[Group]:
    """Those that are attached to one another, or none if anything else is."""
    if node is not top and len(plan.consumers[node]) > 1:
        return []
    if isinstance(node, Project):
        return _groups(node.input, top, plan)
    if isinstance(node, Attach) and node.keys == top.keys:
        left, right = (_groups(input, top, plan) for input in node.inputs)
        return left + right if left and right else []
    return [node] if isinstance(node, Group) and node.keys == top.keys and not node.bags else []


def _with_projects(node: Node, rows: Node) -> Node:
    """The rows, with all that was computed between the groups and the node."""
    if isinstance(node, Attach | Project):
        for input in node.inputs:
            rows = _with_projects(input, rows)
    if isinstance(node, Project):
        return Project(node.origin, (rows,), rows.fields, node.computed)
    return rows


def _repeated(group: Group) -> Field | None:
    """The field, if all that the group does is to aggregate its distinct values."""
    distinct = group.input
    if not isinstance(distinct, Group) or distinct.fields[:-1] != group.keys:
        return None
    field = distinct.fields[-1]
    plain = field in distinct.keys and field.type in (*NUMBERS, Atom.CHARARRAY)
    return field if plain and all(_takes(fold, field) for fold in group.folds) else None


def _takes(fold: Fold, field: Field) -> bool:
    value = fold.argument
    if isinstance(value, e.Cast) and not e.may_fail(value):
        value = value.arguments[0] if value.type == fold.aggregate.parameter else value
    if fold.aggregate.counts_rows:
        return value is e.TRUE
    return isinstance(value, e.Column) and value.field == field


def _as_one(groups: list[Group], source: Node) -> Node:
    folds: list[Fold] = []
    bags: list[Gather] = []
    uniques, results = [], []
    for group in groups:
        if not (field := _repeated(group)):
            folds += group.folds
            continue
        type = BagOf((Member(field.name, field.type),))
        bags.append(Gather(Field(None, type), (e.column(field),)))
        kernel = Kernel("distinct", (type,), type, lambda bag: bag.list.unique())
        uniques.append((unique := Field(None, type), e.apply(kernel, [e.column(bags[-1].output)])))
        results += [
            (f.output, e.Reduce(f.output.type, (e.column(unique),), f.aggregate, 0))
            for f in group.folds
        ]
    whole = replace(groups[0], inputs=(source,), folds=tuple(folds), bags=tuple(bags))
    kept = (*whole.keys, *(fold.output for fold in folds))
    distinct = Project(whole.origin, (whole,), kept, tuple(uniques))
    return Project(whole.origin, (distinct,), kept, tuple(results))
