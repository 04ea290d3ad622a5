"""A call of a Python function: a node of its own, or an aggregate if it is algebraic."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from pigstream.functions.udfs.algebraic import Stages, algebraic_aggregate
from pigstream.functions.udfs.loading import Instance
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Udf
from pigstream.model.types import BIG, Atom, BagOf, Field, Member, Ragged, is_ragged
from pigstream.plan import expressions as e
from pigstream.plan.binder.steps import Guard, Named, Steps
from pigstream.plan.binder.udf_schemas import EVALUATING, partial_of, result_of
from pigstream.plan.nodes import CallUdf


def bind_udf(steps: Steps, udf: Instance, named: Sequence[Named], guard: Guard) -> Named:
    result = result_of(udf, [Member(argument.name, argument.value.type) for argument in named])
    arguments = [argument.value for argument in named]
    vectorised = bool(udf.declared("is_vectorised", *EVALUATING))
    if udf.declared("is_algebraic", *EVALUATING) or udf.declared("partial_schema"):
        if len(arguments) != 1 or not isinstance(bag := arguments[0].type, BagOf):
            raise ScriptError(f"{udf.name} is algebraic, so it takes one bag")
        if vectorised:
            raise ScriptError(f"{udf.name} cannot be both algebraic and vectorised")
        if len(bag.members) == 1 and not is_ragged(bag.members):
            return Named(result.name, _fold(steps, udf, arguments[0], result, guard))
        call: Callable[..., Any] = Stages.of(udf).whole
    else:
        call, arguments = udf.method(*EVALUATING), _accepted(udf, arguments)
    if vectorised:
        _check_columns(udf, arguments)
    source, pure = udf.source, bool(udf.declared("is_pure", *EVALUATING))
    ready = Udf(
        udf.name,
        call,
        udf.setup,
        source.file,
        source.digest,
        source.language,
        vectorised,
        pure,
        fatal=not steps.context.streaming,
    )
    output = Field(result.name, result.type)
    origin = steps.context.origin
    steps.node = CallUdf(origin, (steps.node,), ready, tuple(arguments), guard.mask, output)
    return Named(result.name, e.column(output))


def _fold(steps: Steps, udf: Instance, bag: e.Expr, result: Member, guard: Guard) -> e.Expr:
    assert isinstance(bag.type, BagOf)
    aggregate = algebraic_aggregate(udf, bag.type.item, partial_of(udf, result.type), result.type)
    (pair,) = steps.fields_for([reduce(aggregate, bag)])
    value, error = e.unpack(e.column(pair))
    steps.check(error, [value], guard, pair)
    return value


def reduce(aggregate: Aggregate, bag: e.Expr) -> e.Reduce:
    """Of the bag's first member, read from the whole bag where that is only a projection of one."""
    position = 0
    while isinstance(bag, e.Pick):
        position = bag.positions[position]
        bag = bag.arguments[0]
    return e.Reduce(aggregate.type, (bag,), aggregate, position)


def _accepted(udf: Instance, arguments: list[e.Expr]) -> list[e.Expr]:
    """The arguments, if the function can take that many. Jython gives none to one that has none."""
    try:
        signature = inspect.signature(udf.bare(*EVALUATING), follow_wrapped=False)
    except (TypeError, ValueError):  # it is written in C
        return arguments
    if udf.source.language == "jython" and not signature.parameters:
        return []
    if not any(isinstance(argument.type, Ragged) for argument in arguments):
        try:
            signature.bind(*arguments, *udf.extra)
        except TypeError as error:
            hint = "a function is given its DEFINE's arguments last" if udf.extra else None
            raise ScriptError(f"cannot call {udf.name}{signature}: {error}", hint) from None
    return arguments


def _check_columns(udf: Instance, arguments: Sequence[e.Expr]) -> None:
    if not arguments:
        raise ScriptError(f"{udf.name} is vectorised, so it needs an argument")
    for number, argument in enumerate(arguments, 1):
        if isinstance(argument.type, Ragged) or argument.type in (Atom.VARIANT, *BIG):
            message = f"{udf.name} is vectorised, and no Series can hold its argument {number}"
            raise ScriptError(message, "cast it to chararray, long or double")
