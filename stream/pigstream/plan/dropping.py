"""Whether a kind of row is sure to be dropped on every way from a node to the outputs."""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from pigstream.functions import casts
from pigstream.model.types import Field, form
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.graph import Plan

_MOST_STEPS = 200


def always_dropped(plan: Plan, node: n.Node, drops: Callable[[e.Expr], bool]) -> bool:
    """`drops` is given each FILTER's conditions and each FLATTEN's bag, in the node's terms."""
    pending: list[tuple[n.Node, dict[Field, e.Expr]]] = [(node, {})]
    for _ in range(_MOST_STEPS):
        if not pending:
            return True
        source, values = pending.pop()
        for reader in plan.consumers[source]:
            passes = isinstance(reader, (*n.ROW_WISE, n.Scalar, n.Attach))
            if not passes or source in reader.inputs[1:]:
                return False
            if not any(drops(e.substitute(test, values)) for test in _tests(reader)):
                computed = reader.computed if isinstance(reader, n.Project) else ()
                pending.append((reader, values | {f: e.substitute(x, values) for f, x in computed}))
    return False


def _tests(node: n.Node) -> Iterator[e.Expr]:
    pending = node.expressions() if isinstance(node, n.Filter | n.Flatten) else []
    while pending:
        if isinstance(test := pending.pop(), e.Apply) and test.kernel.name == "and":
            pending += test.arguments
        else:
            yield test


def fails(test: e.Expr, known: Mapping[Field, pl.Expr]) -> bool:
    """Whether these values alone keep a simple condition from being true."""
    if (result := _evaluated(test, known)) is not None:
        return result.dtype == pl.Boolean and not result.item()
    compares = isinstance(test, e.Apply) and test.kernel.name in ("==", "!=", "<", "<=", ">", ">=")
    operands = (_evaluated(operand, known) for operand in test.arguments)
    return compares and any(value is not None and value.has_nulls() for value in operands)


def _evaluated(root: e.Expr, known: Mapping[Field, pl.Expr]) -> pl.Series | None:
    parts = list(e.walk(root))
    simple = all(isinstance(part, e.Column | e.Literal | e.Apply | e.Cast) for part in parts)
    if not (simple and len(parts) < 20 and e.fields_in(root) <= known.keys()):
        return None

    def value(part: e.Expr) -> pl.Expr:
        match part:
            case e.Column():
                return known[part.field]
            case e.Literal():
                return pl.lit(part.value, form(part.type))
            case e.Apply():
                return part.kernel.build(*map(value, part.arguments))
        return casts.cast(value(part.arguments[0]), part.arguments[0].type, part.type)

    return pl.select(value(root)).to_series()
