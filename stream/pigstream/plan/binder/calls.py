"""Calls of built-ins and UDFs."""

from collections.abc import Sequence
from dataclasses import replace
from time import time_ns

from pigstream.functions.builtins import BUILTINS
from pigstream.functions.dates import batch_time, fixed_time
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate
from pigstream.model.types import Atom
from pigstream.plan import expressions as e
from pigstream.plan.binder.fullness import window_full
from pigstream.plan.binder.functions import OF_THE_BATCH
from pigstream.plan.binder.relation import Context
from pigstream.plan.binder.steps import Guard, Named, Steps, tuple_of
from pigstream.plan.binder.udf_calls import bind_udf, reduce
from pigstream.plan.binder.volatile import VOLATILE
from pigstream.plan.graph import walk
from pigstream.plan.nodes import Group


def bind_call(steps: Steps, syntax: s.Call, named: Sequence[Named], guard: Guard) -> Named:
    context, arguments = steps.context, [argument.value for argument in named]
    function, options = context.functions.find(syntax.function, context.settings)
    if not isinstance(function, str):
        return bind_udf(steps, function.given(options), named, guard)
    if function == "TOTUPLE":
        return Named(None, tuple_of(named))
    if function == "WINDOW_FULL":
        steps.node, full = window_full(context, steps.node, arguments)
        return Named(None, full)
    if function in OF_THE_BATCH:
        if arguments:
            raise ScriptError(f"{function} takes no arguments")
        return Named(None, _of_the_batch(context, function))
    names = tuple(argument.name for argument in named)
    call = replace(e.call_of(arguments), names=names, options=options, settings=context.settings)
    if function in VOLATILE:
        return Named(None, VOLATILE[function](steps, call))
    chosen = BUILTINS[function](call)
    if isinstance(chosen, Aggregate):
        return Named(None, _aggregate(steps, chosen, arguments[0], guard))
    return Named(chosen.label, steps.apply(chosen, arguments, guard))


def _aggregate(steps: Steps, aggregate: Aggregate, bag: e.Expr, guard: Guard) -> e.Expr:
    value = reduce(aggregate, bag)
    errors: list[e.Expr] = []
    if aggregate.fails:
        errors.append(e.Reduce(Atom.CHARARRAY, value.arguments, aggregate.fails, value.position))
    if aggregate.needs_bag and not _is_grouped(steps, value.arguments[0]):
        reason = e.Literal(Atom.CHARARRAY, (), f"{aggregate.name} was given a null bag")
        errors.append(e.only_if(e.operate("is null", value), reason))
    if not errors:
        return value
    (result,) = steps.fields_for([value])
    for error in errors:
        steps.check(error, [e.column(result)], guard, result)
    return e.column(result)


def _is_grouped(steps: Steps, bag: e.Expr) -> bool:
    groups = (node for node in walk([steps.node]) if isinstance(node, Group))
    return isinstance(bag, e.Column) and any(b.output == bag.field for g in groups for b in g.bags)


def _of_the_batch(context: Context, function: str) -> e.Expr:
    batch = e.BatchId(Atom.LONG, ())
    if function == "BATCH_ID":
        return batch
    if function == "CurrentTime" and not context.streaming:
        return e.apply(fixed_time(time_ns() // 1_000_000, context.settings), [])
    context.needs_times(function)
    batches_on = 0 if function == "BATCH_START" else 1
    return e.apply(batch_time(function, context.interval, batches_on), [batch])
