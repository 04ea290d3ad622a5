"""Stops a job that rejects too many of its rows. One judge hears from every reading process."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pigstate.batches import Flags
from pigstream.model.errors import JobError
from pigstream.plan.nodes import CallUdf, Check, Draw, Node, Project, Store

RECENT, FEWEST = 1000, 100
_PASSING_ON = (CallUdf, Check, Draw, Project, Store)  # each row that they do not reject, once


@dataclass(frozen=True)
class Verdict:
    """On a run of rows at one step."""

    failed: Flags
    example: str = ""


class Shares:
    def __init__(self, tolerated: float) -> None:
        self._tolerated = tolerated
        self._recent: dict[Node, Flags] = defaultdict(lambda: np.zeros(0, bool))

    def judge(self, node: Node, verdict: Verdict) -> None:
        flags = np.concatenate([self._recent[node], verdict.failed])
        self._recent[node] = flags[-RECENT:].copy()
        if not verdict.example:
            return
        totals = np.r_[0, np.cumsum(flags)]
        ends = np.arange(len(flags) - len(verdict.failed), len(flags)) + 1
        seen = np.minimum(ends, RECENT)
        counts = totals[ends] - totals[ends - seen]
        if len(over := np.flatnonzero((seen >= FEWEST) & (counts > seen * self._tolerated))):
            what = f"{counts[over[0]]} of the last {seen[over[0]]} rows were rejected here"
            raise _too_many(f"{what}: {verdict.example}", node)
        steps = [f for step in _run_up_to(node) if len(f := self._recent[step]) >= FEWEST]
        share = 1 - float(np.prod([1 - step.mean() for step in steps]))
        if len(steps) > 1 and round(share, 9) > self._tolerated:
            what = f"{share:.0%} of the last rows were rejected here or on their way here"
            raise _too_many(f"{what}: {verdict.example}", node)


def _run_up_to(node: Node) -> Iterator[Node]:
    """The node, and the steps before it that the very same rows went through."""
    yield node
    while isinstance(node, _PASSING_ON):
        yield (node := node.inputs[0])


def _too_many(message: str, node: Node) -> JobError:
    hint = "mend the script or the input; --max-rejects 1 goes on regardless"
    return JobError(message, hint, node.origin.place)
