"""FOREACH, FILTER, ASSERT and SAMPLE."""

from collections.abc import Sequence
from dataclasses import replace

from pigstream.functions.bags import AS_ROWS
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located
from pigstream.model.types import (
    NUMBERS,
    Atom,
    BagOf,
    Field,
    MapOf,
    Member,
    Ragged,
    TupleOf,
    Type,
    is_ragged,
    settled,
)
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.relation import Context, Relation, prefixed
from pigstream.plan.binder.steps import ALWAYS, Named
from pigstream.plan.binder.volatile import draw
from pigstream.plan.nodes import Filter, Flatten


def bind_filter(context: Context, syntax: s.Filter) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    condition = rows.condition(syntax.condition)
    return context.kept(Filter(context.origin, (rows.node,), condition), rows.relation)


def bind_assert(context: Context, syntax: s.Assert) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    holds = rows.condition(syntax.condition)
    said = f": {syntax.message}" if syntax.message else ""
    violated = e.Literal(Atom.CHARARRAY, (), f"the assertion is violated{said}")
    arms = (e.operate("is null", holds), violated, holds, e.null(Atom.CHARARRAY), violated)
    rows.check(e.Choose(Atom.CHARARRAY, arms), rows.relation.row, ALWAYS, None)
    return context.kept(rows.node, rows.relation)


def bind_sample(context: Context, syntax: s.Sample) -> Relation:
    rows = Rows(context, context.relation(syntax.input))
    share = rows.whole_relation_value(syntax.share, NUMBERS, "a share of the rows")
    chosen = e.operate("<", draw(rows, Atom.DOUBLE), e.cast(share, Atom.DOUBLE))
    return context.kept(Filter(context.origin, (rows.node,), chosen), rows.relation)


def bind_foreach(context: Context, syntax: s.Foreach) -> Relation:
    return generate(Rows(context, context.relation(syntax.input)), syntax)


def generate(rows: Rows, syntax: s.Foreach) -> Relation:
    # Every item is computed once for each input row, before any FLATTEN multiplies the rows.
    items = [rows.spread([item.expression]) for item in syntax.items]
    plain = [
        n for item, ns in zip(syntax.items, items, strict=True) if not item.flatten for n in ns
    ]
    ready = [named for named in plain if named.value.arguments]
    computed = dict(zip(ready, rows.fields_for([named.value for named in ready]), strict=True))

    outputs: list[Named] = []
    actual: list[e.Expr] = []  # as `outputs`, but ragged wherever the width is not fixed
    shifted: int | None = None  # the first output that such a width can move
    for item, parts in zip(syntax.items, items, strict=True):
        with located(item.place):
            is_map = item.flatten and isinstance(parts[0].value.type, MapOf)
            if item.flatten:
                parts = _flatten(rows, parts[0])
            parts = [replace(n, value=e.column(computed[n])) if n in computed else n for n in parts]
            values = [_entry(parts)] if is_map else [named.value for named in parts]
            if item.declared:
                parts = declare(parts, item.declared)
            if shifted is None and isinstance(values[0].type, Ragged):
                shifted, tail = len(outputs), len(actual)
            taken = {named.name for named in outputs}
            if twice := next((n.name for n in parts if n.name and n.name in taken), None):
                raise ScriptError(f"two fields are called {twice}", "rename one with AS")
            outputs += parts
            actual += values
    if shifted is None or any(isinstance(named.value.type, Ragged) for named in outputs):
        return generated(rows, outputs)

    if len(actual) > tail + 1:
        rest = [e.column(field) for field in rows.fields_for([e.ragged(actual[tail:])])]
        for position, named in enumerate(outputs[shifted:]):
            value = e.cast(e.value_at(rest, position), settled(named.value.type))
            outputs[shifted + position] = Named(named.name, value)
    if any(field.type for item in syntax.items for field in item.declared or ()):
        return generated(rows, outputs)  # Pig casts the rows, which pads or cuts them
    (whole,) = rows.fields_for([e.ragged(actual)])
    return replace(generated(rows, outputs), whole=whole)


def _entry(parts: Sequence[Named]) -> e.Expr:
    """A flattened map's key and value. A null map gives just one null."""
    key, value = (named.value for named in parts)
    row = e.ragged([key, value])
    null = e.Literal(row.type, (), [None])
    return e.Choose(row.type, (e.operate("is null", key), null, row))


def generated(rows: Rows, outputs: Sequence[Named]) -> Relation:
    """The relation whose rows are these values."""
    if any(isinstance(named.value.type, Ragged) for named in outputs):
        outputs = [Named(None, e.ragged([named.value for named in outputs]))]
    fields = rows.fields_for([named.value for named in outputs])
    return rows.context.made(
        rows.node, [f.named(n.name) for f, n in zip(fields, outputs, strict=True)]
    )


def declare(parts: Sequence[Named], declared: Sequence[s.Declared]) -> list[Named]:
    """Apply an AS clause, which renames and may cast."""
    values = [named.value for named in parts]
    if isinstance(values[0].type, Ragged):
        values = [e.value_at(values, position) for position in range(len(declared))]
    elif len(values) == 1 < len(declared) and isinstance(values[0].type, TupleOf):
        members = tuple(Member(field.name, field.type or Atom.BYTES) for field in declared)
        declared = [s.Declared(declared[0].place, parts[0].name, TupleOf(members))]
    if len(values) != len(declared):
        message = f"AS names {len(declared)} field{'s' * (len(declared) > 1)} for {len(values)}"
        raise ScriptError(message, place=declared[0].place)
    named = []
    for value, field in zip(values, declared, strict=True):
        with located(field.place):
            type = refined(value.type, field.type)
            named.append(Named(field.name, e.relabel(e.cast(value, type), type)))
    return named


def refined(actual: Type, declared: Type | None) -> Type:
    """The declared type, with the actual one wherever the declaration leaves it open."""
    match actual, declared:
        case _, None | Atom.BYTES:
            return actual
        case (TupleOf(known), TupleOf(stated)) | (BagOf(known), BagOf(stated)):
            assert isinstance(declared, TupleOf | BagOf)
            if is_ragged(stated):
                return actual
            if len(known) == len(stated) and not is_ragged(known):
                pairs = zip(known, stated, strict=True)
                members = tuple(Member(d.name, refined(a.type, d.type)) for a, d in pairs)
                return replace(declared, members=members)
    return declared or actual


def _flatten(rows: Rows, whole: Named) -> list[Named]:
    value = whole.value
    if value.type is Atom.VARIANT:
        value = e.apply(AS_ROWS, [value])
    if isinstance(value.type, TupleOf):
        members, values = value.type.members, e.unpack(value)
    elif isinstance(value.type, BagOf | MapOf):
        members = (value.type.entries if isinstance(value.type, MapOf) else value.type).members
        fields = tuple(Field(member.name, member.type) for member in members)
        rows.node = Flatten(rows.context.origin, (rows.node,), value, fields)
        values = [e.column(field) for field in fields]
    else:
        return [whole]
    return [Named(prefixed(whole.name, m.name), v) for m, v in zip(members, values, strict=True)]
