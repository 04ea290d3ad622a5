"""Load a file that has no schema as plain columns, if only positions such as `$2` are read."""

from collections import defaultdict
from dataclasses import replace

from pigstream.model.connectors import Wanted
from pigstream.model.types import Atom, Field, Ragged
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Cadence, Load, Node, Project

_FURTHEST = 1000  # a reader makes room for every column up to the last one wanted


def name_positions(plan: Plan) -> Plan:
    tables = (load for load in plan.all(Load) if load.cadence is Cadence.STATIC)
    rows = {load.fields[0] for load in tables if load.fields[0].type == Ragged(Atom.BYTES)}
    columns: dict[Field, dict[int, Field]] = defaultdict(dict)

    def name(value: e.Expr) -> e.Expr:
        match value:
            case e.Get(arguments=(e.Column(field=row),), position=i) if (
                row in rows and i < _FURTHEST
            ):
                return e.column(columns[row].setdefault(i, Field(f"${i}", Atom.BYTES)))
        return value

    def named(node: Node) -> Node:
        return node.map_expressions(lambda value: e.transform(value, name))

    for node in map(named, plan.nodes):
        rows -= e.fields_in(*node.expressions()) if isinstance(node, Project) else node.reads()
    rows &= columns.keys()

    def spread(node: Node) -> Node:
        node = named(node)
        if isinstance(node, Load) and node.fields[0] in rows:
            found = sorted(columns[node.fields[0]].items())
            return replace(
                node, outputs=tuple((f, Wanted(f.column, i, None, f.type)) for i, f in found)
            )
        if isinstance(node, Project):
            kept = (new for f in node.kept for new in (columns[f].values() if f in rows else [f]))
            return replace(node, kept=tuple(kept))
        return node

    return plan.rewritten(spread) if rows else plan
