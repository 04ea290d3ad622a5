"""JOIN, CROSS and UNION."""

from collections.abc import Sequence
from typing import Any

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.types import Field, Schema, is_ragged
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import generated
from pigstream.plan.binder.grouping import distinct_inputs, key_parts, keyed_inputs
from pigstream.plan.binder.relation import (
    Context,
    Relation,
    matching,
    prefixed,
    shared_type,
    unique,
)
from pigstream.plan.binder.steps import Named
from pigstream.plan.nodes import Join, Node, Project, Union


def bind_join(context: Context, syntax: s.Join) -> Relation:
    first, *rest = syntax.inputs
    for input in rest:
        if input.mode:
            hint = f"write it after the first input's key: JOIN a BY k {input.mode.upper()}, b BY k"
            raise ScriptError(f"{input.mode.upper()} is in the wrong place", hint, input.place)
    if first.mode and len(rest) > 1:
        raise ScriptError("an outer JOIN takes two inputs", "join the others in a second statement")
    sides, keys = keyed_inputs(context, syntax.inputs, "JOIN")
    how = first.mode or "inner"
    for side, padded_by in ((sides[0], ("right", "full")), (sides[1], ("left", "full"))):
        if how in padded_by and is_ragged(side.relation.schema):
            hint = "name its fields with AS"
            raise ScriptError(f"{side.relation.alias} needs a schema for this outer JOIN", hint)
    return _join(context, sides, [key_parts([part.value for part in key]) for key in keys], how)


def bind_cross(context: Context, syntax: s.Cross) -> Relation:
    sides = [Rows(context, input) for input in distinct_inputs(context, syntax.inputs, "CROSS")]
    return _join(context, sides, [list(map(e.column, context.within)) for _ in sides], "inner")


def _join(
    context: Context, sides: Sequence[Rows], keys: Sequence[Sequence[e.Expr]], how: Any
) -> Relation:
    joined: Node | None = None
    first_keys: Schema = ()
    outputs = []
    for side, key in zip(sides, keys, strict=True):
        key_fields = side.fields_for(key)
        fields = unique(side.relation.schema + key_fields)
        # Inputs that come from one relation share fields, which the join must tell apart.
        copies = {f: f.fresh() for f in fields if joined and f in joined.fields}
        kept = tuple(field for field in fields if field not in copies)
        renames = tuple((copy, e.column(field)) for field, copy in copies.items())
        node = Project(context.origin, (side.node,), kept, renames)
        key_fields = tuple(copies.get(field, field) for field in key_fields)
        if joined is None:
            joined, first_keys = node, key_fields
        else:
            joined = Join(
                context.origin,
                (joined, node),
                how,
                (first_keys, key_fields),
                context.enclosing is not None,
            )
        for field in side.relation.schema:
            value = e.relabel(e.column(copies.get(field, field)), field.type)
            outputs.append(Named(prefixed(side.relation.alias, field.name), value))
    assert joined is not None
    return generated(Rows(context, context.made(joined, joined.fields)), outputs)


def bind_union(context: Context, syntax: s.Union) -> Relation:
    inputs = distinct_inputs(context, syntax.inputs, "UNION")
    names = [field.name for field in inputs[0].schema]
    rows: list[Sequence[e.Expr | None]] = [input.row for input in inputs]
    if syntax.by_name:
        names, rows = _by_name(inputs)
    elif any(is_ragged(i.schema) or len(i.schema) != len(names) for i in inputs):
        names, rows = [None], [[e.ragged(input.row)] for input in inputs]
    fields = tuple(
        Field(name, shared_type([v.type for v in values if v], f"the inputs' {name or f'${i}'}"))
        for i, (name, *values) in enumerate(zip(names, *rows, strict=True))
    )

    def conformed(input: Relation, row: Sequence[e.Expr | None]) -> Node:
        pairs = zip(fields, row, strict=True)
        computed = tuple((f, e.cast(v, f.type) if v else e.null(f.type)) for f, v in pairs)
        return Project(context.origin, (input.node,), (), computed)

    return context.made(Union(context.origin, tuple(map(conformed, inputs, rows)), fields), fields)


def _by_name(inputs: Sequence[Relation]) -> tuple[list[str | None], list[Sequence[e.Expr | None]]]:
    merged: list[Field] = []
    placed: list[dict[int, e.Expr]] = []
    for input in inputs:
        placed.append({})
        for field in input.schema:
            if field.name is None:
                hint = "name each with AS"
                raise ScriptError(f"ONSCHEMA needs a name for every field of {input.alias}", hint)
            # `a::x` and `x` are one column, called `x`.
            longer = matching(merged, field.name)
            shorter = [i for i, f in enumerate(merged) if matching([field], f.name or "")]
            position = next((i for i in longer + shorter if i not in placed[-1]), len(merged))
            if position not in shorter:
                merged[position : position + 1] = [field]
            placed[-1][position] = e.column(field)
    return [f.name for f in merged], [[row.get(i) for i in range(len(merged))] for row in placed]
