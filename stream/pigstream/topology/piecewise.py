"""Which STOREs can take a batch that is too large for memory a piece at a time."""

from collections.abc import Iterator, Mapping

import polars as pl

from pigstream.plan import nodes as n
from pigstream.topology.bolts import Bolt, Edge, Handoff, Topology
from pigstream.topology.inbox import Taken
from pigstream.topology.state.step import Step


def feeds(topology: Topology, store: n.Store) -> list[Handoff] | None:
    """The handoffs that it reads, if what it makes of a row does not depend on their other rows."""
    found = None if store.changes_by else _feeds(topology, topology.bolt_of[store].edges[0])
    return found and list(dict.fromkeys(found))


def steps(step: Step, taken: Mapping[Handoff, Taken], feeds: list[Handoff]) -> Iterator[Step]:
    nothing: dict[Bolt | Handoff, pl.LazyFrame] = {feed: taken[feed].empty.lazy() for feed in feeds}
    for feed in feeds:
        for rows in taken[feed].pieces():
            yield step.piece(nothing | {feed: rows.lazy()}, rows.height)


def _feeds(topology: Topology, edge: Edge) -> list[Handoff] | None:
    bolt = edge.source
    if bolt.stream:
        return [Handoff(bolt, None)]
    if topology.is_shared(bolt):  # it would run twice, and reject its bad rows twice
        return None
    node = bolt.nodes[0]
    static = [input.cadence is n.Cadence.STATIC for input in node.inputs]
    match node:
        case n.Linear():
            edges = bolt.edges
        case n.Lookup():
            edges = bolt.edges[:1]
        case n.Scalar() | n.Join(how="inner" | "left") if static[1]:
            edges = bolt.edges[:1]
        case n.Join(how="inner" | "right") if static[0]:
            edges = bolt.edges[1:]
        case _:
            return None
    found = []
    for each in edges:
        if (own := _feeds(topology, each)) is None:
            return None
        found += own
    return found
