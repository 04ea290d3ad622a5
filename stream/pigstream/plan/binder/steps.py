"""The nodes that one statement stacks on its input as its expressions are bound."""

from collections.abc import Sequence
from dataclasses import dataclass

from pigstream.model.functions import Kernel
from pigstream.model.types import Atom, Field, Ragged, Schema, settled
from pigstream.plan import expressions as e
from pigstream.plan.binder.relation import Context, with_fields
from pigstream.plan.nodes import Check, Node


@dataclass(frozen=True)
class Named:
    name: str | None
    value: e.Expr


@dataclass(frozen=True)
class Guard:
    """The conditions under which Pig would evaluate an expression at all."""

    tests: tuple[e.Expr, ...] = ()

    def given(self, test: e.Expr) -> "Guard":
        return Guard((*self.tests, test))

    @property
    def mask(self) -> e.Expr:
        return e.operate("and", *self.tests) if self.tests else e.TRUE


ALWAYS = Guard()


class Steps:
    def __init__(self, context: Context, node: Node) -> None:
        self.context = context
        self.node = node

    def fields_for(self, values: Sequence[e.Expr]) -> Schema:
        self.node, fields = with_fields(self.node, self.context.origin, values)
        return fields

    def apply(self, kernel: Kernel, arguments: Sequence[e.Expr], guard: Guard) -> e.Expr:
        """With a check after it, if the kernel can fail."""
        value = e.apply(kernel, arguments)
        if kernel.fails is None:
            return value
        (result,) = self.fields_for([value])
        why = Kernel(kernel.name, (kernel.type, *kernel.parameters), Atom.CHARARRAY, kernel.fails)
        self.check(e.apply(why, [e.column(result), *value.arguments]), arguments, guard, result)
        return e.column(result)

    def check(
        self, error: e.Expr, shown: Sequence[e.Expr], guard: Guard, result: Field | None
    ) -> None:
        error = e.only_if(guard.mask, error) if guard.tests else error
        self.node = Check(self.context.origin, (self.node,), error, tuple(shown), result)


def tuple_of(parts: Sequence[Named]) -> e.Expr:
    values = [e.cast(part.value, settled(part.value.type)) for part in parts]
    if not values or any(isinstance(value.type, Ragged) for value in values):
        row = e.ragged(values) if values else e.Literal(Ragged(Atom.VARIANT), (), [])
        return e.pack([row], [None])
    return e.pack(values, [part.name for part in parts])
