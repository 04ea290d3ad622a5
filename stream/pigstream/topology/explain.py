"""A topology in words, as JSON or as a Graphviz drawing."""

import json
from collections.abc import Sequence
from typing import Any

from pigstream.model.connectors import Stream
from pigstream.model.options import format_batch, format_duration
from pigstream.model.types import Field
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.topology.bolts import Bolt, Edge, Topology


def describe(topology: Topology) -> dict[str, Any]:
    plan = topology.plan
    return {
        "interval": format_batch(plan.interval, plan.batch_rows) if plan.streams else None,
        "components": [_component(bolt) for bolt in topology.bolts],
        "batch_jobs": [],
    }


def as_json(topology: Topology) -> str:
    return json.dumps(describe(topology), indent=2)


def as_text(topology: Topology) -> str:
    described = describe(topology)
    lines = [f"batches of {described['interval']}" if described["interval"] else "one batch"]
    for part in described["components"]:
        where = f"line{'s' * (len(part['lines']) > 1)} {', '.join(map(str, part['lines']))}"
        aliases = ", ".join(part["aliases"])
        lines.append(f"{part['role']:5} {part['id']:<3}{part['does']}  [{aliases}; {where}]")
        lines += [f"{'':9}<- {edge['from']}: {_edge_label(edge)}" for edge in part["inputs"]]
    return "\n".join(lines)


def as_dot(topology: Topology) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = ["digraph topology {"]
    for part in describe(topology)["components"]:
        label = quoted(f"{', '.join(part['aliases'])}\n{part['does']}")
        shape = "ellipse" if part["role"] == "spout" else "box"
        lines.append(f"  {part['id']} [label={label}, shape={shape}];")
        for edge in part["inputs"]:
            lines.append(f"  {edge['from']} -> {part['id']} [label={quoted(_edge_label(edge))}];")
    return "\n".join([*lines, "}"])


def _component(bolt: Bolt) -> dict[str, Any]:
    steps = [_does(node) + _slow_parts(node) for node in bolt.nodes]
    return {
        "id": bolt.number,
        "role": "bolt" if bolt.edges else "spout",
        "does": ", ".join(step for i, step in enumerate(steps) if steps[i - 1 : i] != [step]),
        "cadence": bolt.nodes[-1].cadence.name.lower(),
        "aliases": list(dict.fromkeys(node.origin.alias for node in bolt.nodes)),
        "lines": sorted({node.origin.place.line for node in bolt.nodes}),
        "inputs": [_edge(edge) for edge in bolt.edges],
    }


def _edge(edge: Edge) -> dict[str, Any]:
    combiner = "top-k" if isinstance(edge.combiner, n.Order) else "partial"
    return {
        "from": edge.source.number,
        "grouping": edge.grouping,
        "keys": _names(edge.keys),
        "combiner": combiner if edge.combiner else None,
    }


def _edge_label(edge: dict[str, Any]) -> str:
    keys = f" on {', '.join(edge['keys'])}" if edge["keys"] else ""
    combiner = f", after a {edge['combiner']} combiner" if edge["combiner"] else ""
    return f"{edge['grouping']} grouping{keys}{combiner}"


def _names(fields: Sequence[Field]) -> list[str]:
    return [field.name or f"key {position + 1}" for position, field in enumerate(fields)]


def _slow_parts(node: n.Node) -> str:
    parts = (part for root in node.expressions() for part in e.walk(root))
    names = sorted({p.kernel.name for p in parts if isinstance(p, e.Apply) and p.kernel.per_row})
    return f" (row by row in Python: {', '.join(names)})" if names else ""


def _does(node: n.Node) -> str:
    match node:
        case n.Load():
            return f"read {node.source.name}" + (" once" * (not isinstance(node.source, Stream)))
        case n.Range():
            often = f", every {node.every} batches" if node.every > 1 else ""
            first = "*" if node.endless else node.first
            return f"range {first}..{node.last} of window {node.name}{often}"
        case n.Refreshed():
            return f"read {node.source.name} every {format_duration(node.refresh)}"
        case n.Latest():
            return f"table {node.name}"
        case n.Ended():
            return f"sessions of {node.name} that end"
        case n.Fullness():
            return f"whether window {node.name} is full"
        case n.Indexed():
            return "index"
        case n.Hold():
            return "keep the last value"
        case n.Touched():
            return "keys that changed"
        case n.Rework():
            return "keep by key, replacing those that changed"
        case n.CallUdf():
            return f"call {node.udf.name}"
        case n.Group():
            makes = [fold.aggregate.name for fold in node.folds] + ["bag"] * len(node.bags)
            verb = "view" if isinstance(node, n.View) else node.verb
            return f"{verb}: {', '.join(makes)}" if makes else verb
        case n.Pipe():
            return f"stream through `{node.command}`"
        case n.Lookup():
            return "join by probing"
        case n.Join():
            return f"{node.how} join" if node.keys[0] else "cross"
        case n.Order() if node.limit is not None:
            return f"order, keeping the first {node.limit}"
        case n.Store():
            return f"write {'changes to ' * bool(node.changes_by)}{node.sink.name}"
        case n.StoreWindow():
            return f"add a pane to window {node.name}"
        case n.StoreTable():
            return f"{'delete from' if node.deletes else 'upsert into'} table {node.name}"
        case n.StoreSessions():
            return f"add to the sessions of {node.name}"
    return type(node).__name__.lower()
