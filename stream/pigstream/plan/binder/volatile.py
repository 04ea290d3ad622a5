"""Functions that give another value each time. Expressions are pure, so these are nodes."""

from collections.abc import Callable

from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call
from pigstream.model.types import Atom, Field
from pigstream.plan import expressions as e
from pigstream.plan.binder.steps import Steps
from pigstream.plan.nodes import Draw


def draw(steps: Steps, type: Atom) -> e.Expr:
    output = Field(None, type)
    steps.node = Draw(steps.context.origin, (steps.node,), output)
    return e.column(output)


def _drawing(name: str, type: Atom) -> Callable[[Steps, Call], e.Expr]:
    def bind(steps: Steps, call: Call) -> e.Expr:
        if call.types:
            raise ScriptError(f"{name} takes no arguments")
        return draw(steps, type)

    return bind


VOLATILE = {
    "RANDOM": _drawing("RANDOM", Atom.DOUBLE),
    "UniqueID": _drawing("UniqueID", Atom.CHARARRAY),
}
