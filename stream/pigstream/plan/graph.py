"""A whole plan, and the one traversal that everything else uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pigstream.model.types import Field
from pigstream.plan.nodes import Cadence, Load, Node, Output, StoreState

Kind = TypeVar("Kind", bound=Node)
Rule = Callable[[Node], Node]


@dataclass(frozen=True)
class Plan:
    outputs: tuple[Output, ...]
    interval: int
    """Of a batch, in milliseconds."""
    batch_rows: int | None = None
    """Set if batches are cut by their number of rows, and so have no times."""

    @cached_property
    def nodes(self) -> list[Node]:
        return walk(self.outputs)

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [node for node in self.nodes if isinstance(node, kind)]

    @cached_property
    def streams(self) -> list[Load]:
        return [load for load in self.all(Load) if load.cadence is Cadence.LIVE]

    @cached_property
    def stores(self) -> dict[str, list[StoreState]]:
        """By the state's name. The first STORE of each has all its fields."""
        stores: dict[str, list[StoreState]] = {}
        for node in sorted(self.all(StoreState), key=lambda node: -len(node.columns)):
            stores.setdefault(node.name, []).append(node)
        return stores

    @cached_property
    def consumers(self) -> dict[Node, list[Node]]:
        consumers: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for input in node.inputs:
                consumers[input].append(node)
        return consumers

    @cached_property
    def needed(self) -> dict[Node, set[Field]]:
        """The fields of each node that something downstream uses."""
        needed: dict[Node, set[Field]] = {output: set() for output in self.outputs}
        for node in reversed(self.nodes):
            if node not in needed:
                continue  # only a node that is itself of no use reads it
            pruned = node.pruned(needed[node])
            if pruned in node.inputs:
                needed.setdefault(pruned, set()).update(needed[node])
                continue
            wanted = needed[node] | pruned.reads()
            for input in node.inputs:
                needed.setdefault(input, set()).update(wanted.intersection(input.fields))
        return needed

    def rewritten(self, rule: Rule) -> Plan:
        """Inputs first. A node with several consumers stays one node."""
        return self.rebuilt(lambda _, node: rule(node))

    def rebuilt(self, rule: Callable[[Node, Node], Node]) -> Plan:
        """As `rewritten`, for a rule that also wants the node as it was in this plan."""
        done: dict[Node, Node] = {}
        for node in self.nodes:
            inputs = tuple(done[input] for input in node.inputs)
            done[node] = rule(node, node if inputs == node.inputs else replace(node, inputs=inputs))
        outputs = (done[output] for output in self.outputs)
        return replace(self, outputs=tuple(node for node in outputs if isinstance(node, Output)))


def walk(roots: Iterable[Node]) -> list[Node]:
    """Each node once, after its inputs."""
    done: dict[Node, None] = {}
    pending = list(roots)[::-1]
    while pending:
        if waiting := [input for input in pending[-1].inputs if input not in done]:
            pending += reversed(waiting)
        else:
            done[pending.pop()] = None
    return list(done)
