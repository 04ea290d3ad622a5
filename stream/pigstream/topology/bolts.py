"""The topology: a plan cut wherever rows must be regrouped."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pigstream.model.types import Schema
from pigstream.plan.graph import Plan
from pigstream.plan.narrowing import own_key
from pigstream.plan.nodes import (
    ROW_WISE,
    Attach,
    Cadence,
    Group,
    Indexed,
    Join,
    Limit,
    Load,
    Lookup,
    Node,
    Order,
    Pipe,
    Rank,
    Rework,
    Scalar,
    View,
)


@dataclass(frozen=True)
class Edge:
    """How rows reach a bolt. Routing is declared here, so that no bolt does its own."""

    source: Bolt
    grouping: Literal["shuffle", "fields", "global", "all"]
    keys: Schema = ()
    combiner: Group | Order | None = None
    """The receiving node, if each sender can do part of its work first."""


@dataclass(frozen=True, eq=False)
class Bolt:
    """One node, or a run of row-wise nodes. A bolt without edges is a spout."""

    number: int
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    fields: Schema
    """Those that its consumers need."""
    stream: Load | None
    """Set if it needs nothing but that stream's rows, and so runs in the tasks that read them."""


@dataclass(frozen=True)
class Handoff:
    """Rows that reading tasks send on, to be held until their batch closes."""

    source: Bolt
    combiner: Group | Order | None


@dataclass(frozen=True)
class Topology:
    plan: Plan
    bolts: tuple[Bolt, ...]
    """Each after those that feed it."""

    @cached_property
    def bolt_of(self) -> dict[Node, Bolt]:
        return {node: bolt for bolt in self.bolts for node in bolt.nodes}

    @cached_property
    def handoffs(self) -> list[Handoff]:
        edges = (edge for bolt in self.bolts if not bolt.stream for edge in bolt.edges)
        return list(dict.fromkeys(Handoff(e.source, e.combiner) for e in edges if e.source.stream))

    def is_shared(self, bolt: Bolt) -> bool:
        return len(self.plan.consumers[bolt.nodes[-1]]) > 1

    def is_side_table(self, bolt: Bolt) -> bool:
        """Whether it is the same in every batch, and something that is not reads it."""
        node = bolt.nodes[-1]
        return node.cadence is Cadence.STATIC and any(
            consumer.cadence is not Cadence.STATIC for consumer in self.plan.consumers[node]
        )


def cut(plan: Plan) -> Topology:
    """The plan's fields must have been pruned."""
    runs: dict[Node, list[Node]] = {}  # by their last nodes
    for node in plan.nodes:
        fuses = (
            isinstance(node, ROW_WISE)
            and isinstance(node.input, ROW_WISE)
            and len(plan.consumers[node.input]) == 1
        )
        runs[node] = runs.pop(node.input) if fuses else []
        runs[node].append(node)

    bolts: dict[Node, Bolt] = {}
    for last, nodes in runs.items():
        first = nodes[0]
        edges = tuple(_edge(first, side, bolts[input]) for side, input in enumerate(first.inputs))
        stream = edges[0].source.stream if isinstance(first, ROW_WISE) else None
        if isinstance(first, Load) and first.cadence is Cadence.LIVE:
            stream = first
        fields = tuple(field for field in last.fields if field in plan.needed[last])
        bolts[last] = Bolt(len(bolts) + 1, tuple(nodes), edges, fields, stream)
    return Topology(plan, tuple(bolts.values()))


def _edge(node: Node, side: int, source: Bolt) -> Edge:
    match node:
        case Group():
            combiner = None if node.bags or isinstance(node, View) else node
            return Edge(source, "fields" if node.keys else "global", node.keys, combiner)
        case Order():
            top_k = None if node.limit is None else node
            return Edge(source, "fields" if node.within else "global", node.within, top_k)
        case Limit():
            return Edge(source, "fields" if node.within else "global", node.within)
        case Attach():
            return Edge(source, "fields" if node.keys else "global", node.keys)
        case Rank() | Pipe():
            return Edge(source, "global")
        case Join() if node.keys[side]:
            return Edge(source, "fields", node.keys[side])
        case Lookup():
            return Edge(source, "fields", (own_key(node.inputs[1]) or ()) if side else node.keys)
        case Indexed() | Rework() if not side:
            return Edge(source, "fields", node.keys)
        case Join() | Scalar() if side:
            return Edge(source, "all")
    return Edge(source, "shuffle")
