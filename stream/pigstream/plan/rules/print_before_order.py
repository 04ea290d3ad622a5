"""Print each row before the ORDER that is stored: one line is cheaper to move than its fields.

It changes what the STORE is given, so it is not among the rules that every plan gets.
"""

from dataclasses import replace
from typing import Protocol, runtime_checkable

from pigstream.model.functions import Kernel
from pigstream.model.types import NUMBERS, Field, Schema, is_ragged
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Node, Order, Project, Store

_FEWEST_FIELDS = 5  # not counting numbers, which move cheaply


@runtime_checkable
class Prints(Protocol):
    def printer(self, schema: Schema) -> Kernel | None:
        """From a row's fields to one bytearray, which the sink writes just as it would the row."""


def print_before_order(plan: Plan) -> Plan:
    def print_early(original: Node, node: Node) -> Node:
        if not isinstance(node, Store) or not isinstance(order := node.input, Order):
            return node
        costly = sum(field.type not in NUMBERS for field in node.schema)
        wide = costly >= _FEWEST_FIELDS or is_ragged(node.schema)
        if not wide or len(plan.consumers[original.input]) > 1:
            return node
        if not isinstance(node.sink, Prints) or not (printer := node.sink.printer(node.schema)):
            return node
        line, value = Field(None, printer.type), e.apply(printer, list(map(e.column, node.schema)))
        lines = Project(order.origin, order.inputs, order.input.fields, ((line, value),))
        return replace(node, inputs=(replace(order, inputs=(lines,)),), schema=(line,))

    return plan.rebuilt(print_early)
