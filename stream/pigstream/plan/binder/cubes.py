"""CUBE: each row is copied once for each subtotal that it counts towards, and then grouped."""

from collections.abc import Sequence
from itertools import chain, product
from math import prod

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.types import UNTYPED, Atom, BagOf, Field, Member, is_ragged, members_of
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.grouping import grouped
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.steps import ALWAYS, Named
from pigstream.plan.nodes import Flatten, Gather, Group

MOST_SUBTOTALS = 1 << 12


def bind_cube(context: Context, syntax: s.Cube) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    if is_ragged(rows.relation.schema):
        raise ScriptError(
            f"CUBE needs a schema for {rows.relation.alias}", "name its fields with AS"
        )
    parts = [(kind, rows.spread(dimensions)) for kind, dimensions in syntax.parts]
    dimensions = [named for _, part in parts for named in part]
    used = [named.value.field for named in dimensions if isinstance(named.value, e.Column)]
    if len(set(used)) < len(used):
        raise ScriptError("a dimension appears twice in this CUBE")
    values = [_known(rows, named) for named in dimensions]

    flags = tuple(Field(None, Atom.BOOLEAN) for _ in dimensions)
    patterns = _subtotals([(kind, len(part)) for kind, part in parts])
    items = [p[0] if len(p) == 1 else {str(i): kept for i, kept in enumerate(p)} for p in patterns]
    subtotals = e.Literal(BagOf(members_of(flags)), (), items)
    rows.node = Flatten(context.origin, (rows.node,), subtotals, flags)
    fields = rows.fields_for(
        [e.only_if(e.column(f), v) for f, v in zip(flags, values, strict=True)]
    )

    keys = [field.named(named.name) for field, named in zip(fields, dimensions, strict=True)]
    row = [*keys, *(field for field in rows.relation.schema if field not in used)]
    bag = Gather(
        Field("cube", BagOf(tuple(Member(f.name, f.type) for f in row))), tuple(map(e.column, row))
    )
    return grouped(
        context,
        Group(context.origin, (rows.node,), "group", fields, bags=(bag,)),
        keys,
        [bag.output],
    )


def _known(rows: Rows, dimension: Named) -> e.Expr:
    """Null marks a subtotal, so a null in the data becomes the text `unknown`."""
    value, missing = dimension.value, e.operate("is null", dimension.value)
    if value.type in (Atom.CHARARRAY, *UNTYPED):
        unknown = e.cast(e.Literal(Atom.BYTES, (), b"unknown"), value.type)
        return e.Choose(value.type, (missing, unknown, value))
    reason = (
        f"{dimension.name or 'a dimension'} is null, and only text can stand for that in a CUBE"
    )
    error = e.only_if(missing, e.Literal(Atom.CHARARRAY, (), reason))
    rows.check(error, rows.relation.row, ALWAYS, None)
    return value


def _subtotals(parts: Sequence[tuple[str, int]]) -> list[tuple[bool, ...]]:
    """For each subtotal, which dimensions it keeps."""
    if prod(2**width if kind == "cube" else width + 1 for kind, width in parts) > MOST_SUBTOTALS:
        raise ScriptError(f"this CUBE has more than the limit of {MOST_SUBTOTALS:,} subtotals")
    choices = [
        list(product((True, False), repeat=width))
        if kind == "cube"
        else [tuple(i < kept for i in range(width)) for kept in range(width + 1)]
        for kind, width in parts
    ]
    return [tuple(chain.from_iterable(choice)) for choice in product(*choices)]
