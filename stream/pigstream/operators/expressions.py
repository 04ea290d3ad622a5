import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from pigstream.functions import casts
from pigstream.functions.nested import member_at, pack, pack_item, unpack_item, value_at
from pigstream.model.errors import EngineBug
from pigstream.model.types import BagOf, Ragged, form
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import expressions as e

_DEEPEST = 4
_temporaries = itertools.count()


def evaluate(rows: Rows, values: Mapping[str, e.Expr]) -> Rows:
    """The rows with these columns added, and perhaps some temporary ones."""
    rows, lowered = prepare(rows, list(values.values()))
    return rows.adding(dict(zip(values, lowered, strict=True)))


def prepare(rows: Rows, values: Sequence[e.Expr]) -> tuple[Rows, list[pl.Expr]]:
    """Polars expressions for the values, and the rows to use them on.

    A kernel may use an argument twice, which would double a Polars expression at each level of
    nesting. So every few levels, a value is put in a column of its own. So is text that is
    parsed, which is costly, and whose failures must be counted once.
    """
    stages: dict[int, dict[str, pl.Expr]] = defaultdict(dict)
    done: dict[object, tuple[pl.Expr, int]] = {}

    def visit(value: e.Expr) -> tuple[pl.Expr, int]:
        if (key := _identity(value)) not in done:
            parts = [visit(argument) for argument in value.arguments]
            lowered = _lower(value, [part for part, _ in parts], rows.scope)
            height = max((height + 1 for _, height in parts), default=0)
            if parses := isinstance(value, e.Cast) and e.may_fail(value):
                lowered = _watched(value, parts[0][0], lowered, rows.scope)
            if parses or (height and height % _DEEPEST == 0):
                stages[height][name := f"value{next(_temporaries)}"] = lowered
                lowered = pl.col(name)
            done[key] = lowered, height
        return done[key]

    lowered = [visit(value)[0] for value in values]
    for _, stage in sorted(stages.items()):
        rows = rows.adding(stage)
    return rows, lowered


def _identity(value: e.Expr) -> object:
    """A field is cast once, however many parts of a statement cast it."""
    match value:
        case e.Column():
            return value.field
        case e.Cast():
            return _identity(value.arguments[0]), value.type
        case e.Get():
            return _identity(value.arguments[0]), value.position
    return value


def _watched(cast: e.Expr, before: pl.Expr, after: pl.Expr, scope: Scope) -> pl.Expr:
    if scope.watch is None:
        return after
    source = cast.arguments[0]
    while isinstance(source, e.Choose):  # the guard that the binder put on the cast
        source = source.arguments[1]
    name = source.field.name if isinstance(source, e.Column) else None
    name = f"${source.position}" if isinstance(source, e.Get) else name
    return scope.watch(name or "an expression", before, source.type, after, cast.type)


def _lower(expression: e.Expr, arguments: list[pl.Expr], scope: Scope) -> pl.Expr:
    match expression:
        case e.Column():
            return pl.col(expression.field.column)
        case e.Literal():
            return pl.lit(expression.value, form(expression.type))
        case e.BatchId():
            return scope.batch
        case e.Apply():
            return expression.kernel.build(*arguments)
        case e.Cast():
            return casts.cast(arguments[0], expression.arguments[0].type, expression.type)
        case e.Choose():
            result = arguments.pop()
            for test, value in zip(arguments[-2::-2], arguments[::-2], strict=True):
                result = pl.when(test).then(value).when(test.is_not_null()).then(result)
            return result
        case e.Pack():
            return pack(arguments)
        case e.Get() if isinstance(expression.arguments[0].type, Ragged):
            return arguments[0].list.get(expression.position, null_on_oob=True)
        case e.Get():
            return arguments[0].struct.field(str(expression.position))
        case e.Pick():
            parts = [_member(expression, position) for position in expression.positions]
            return arguments[0].list.eval(pack_item(parts))
        case e.Reduce():
            return _reduce(expression, arguments[0])
    raise EngineBug(f"cannot lower {expression}")


def _bag(use: e.Pick | e.Reduce) -> BagOf:
    bag = use.arguments[0].type
    assert isinstance(bag, BagOf)
    return bag


def _member(use: e.Pick | e.Reduce, position: int) -> pl.Expr:
    members = _bag(use).members
    return value_at(unpack_item(pl.element(), members), members, position)


def _reduce(use: e.Reduce, bag: pl.Expr) -> pl.Expr:
    aggregate, type = use.aggregate, member_at(_bag(use).members, use.position).type
    if aggregate.counts_rows:
        value = pl.element().is_null()
    else:
        value = casts.cast(_member(use, use.position), type, aggregate.parameter or type)
    return aggregate.finish(*(bag.list.agg(m.merge(m.lift(value))) for m in aggregate.measures))
