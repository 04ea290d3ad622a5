"""Flatten TOKENIZE's pieces and then drop the empty ones, which is cheaper than the other way."""

from dataclasses import replace

from pigstream.model.functions import Kernel
from pigstream.model.types import Atom
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Filter, Flatten, Node

_NOT_BLANK = Kernel("not blank", (Atom.CHARARRAY,), Atom.BOOLEAN, lambda text: text.ne_missing(""))


def drop_blanks_late(plan: Plan) -> Plan:
    return plan.rewritten(_drop_late)


def _drop_late(node: Node) -> Node:
    match node:
        case Flatten(bag=e.Apply(kernel=Kernel(with_blanks=Kernel() as cheaper)) as bag):
            pieces = replace(node, bag=replace(bag, kernel=cheaper))
            return Filter(node.origin, (pieces,), e.apply(_NOT_BLANK, [e.column(node.outputs[0])]))
    return node
