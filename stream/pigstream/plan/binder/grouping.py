"""GROUP, COGROUP and DISTINCT."""

from collections.abc import Sequence

from pigstream.functions.aggregates import COUNT_STAR
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located
from pigstream.model.types import Atom, BagOf, Field, Ragged, Schema, TupleOf, is_ragged, members_of
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.foreach import generated
from pigstream.plan.binder.relation import Context, Relation, shared_type, unique
from pigstream.plan.binder.steps import Named, tuple_of
from pigstream.plan.nodes import Filter, Gather, Group, Node, Project, Union


def bind_distinct(context: Context, syntax: s.Distinct) -> Relation:
    input = context.relation(syntax.input)
    node = Group(context.origin, (input.node,), "distinct", unique(context.within + input.schema))
    return context.made(node, input.schema)


def bind_group(context: Context, syntax: s.Group) -> Relation:
    sides, keys = keyed_inputs(context, syntax.inputs, "COGROUP")
    bags = [Field(rows.relation.alias, BagOf(members_of(rows.relation.schema))) for rows in sides]
    node: Node
    if len(sides) == 1:
        fields = sides[0].fields_for([key.value for key in keys[0]])
        bag = Gather(bags[0], tuple(sides[0].relation.row))
        node = Group(context.origin, (sides[0].node,), "group", unique(fields), bags=(bag,))
    else:
        node, fields = _cogroup(context, sides, keys, bags)
        for input, field in zip(syntax.inputs, bags, strict=True):
            if input.mode == "inner":
                count = e.Reduce(Atom.LONG, (e.column(field),), COUNT_STAR, 0)
                filled = e.operate(">", count, e.Literal(Atom.LONG, (), 0))
                node = Filter(context.origin, (node,), filled)

    return grouped(
        context, node, [f.named(k.name) for k, f in zip(keys[0], fields, strict=True)], bags
    )


def grouped(context: Context, node: Node, keys: Sequence[Field], bags: Sequence[Field]) -> Relation:
    """A group's rows as the script sees them: `group`, and then the bags."""
    parts = [Named(key.name, e.column(key)) for key in keys]
    group = e.Literal(Atom.CHARARRAY, (), "all") if not parts else _as_one(parts)
    outputs = [Named("group", group), *(Named(bag.name, e.column(bag)) for bag in bags)]
    return generated(Rows(context, context.made(node, node.fields)), outputs)


def _as_one(parts: Sequence[Named]) -> e.Expr:
    single = len(parts) == 1 and not isinstance(parts[0].value.type, Ragged)
    return parts[0].value if single else tuple_of(parts)


def _cogroup(
    context: Context, sides: Sequence[Rows], keys: Sequence[Sequence[Named]], bags: Sequence[Field]
) -> tuple[Node, Schema]:
    """One stream of all the inputs' rows, each with nulls for the others' fields, grouped once."""
    key_fields = tuple(Field(key.name, key.value.type) for key in keys[0])
    apart = Field("input", Atom.INT)  # keeps each input's null keys in a group of their own
    rows = [tuple(field.fresh() for field in side.relation.schema) for side in sides]
    markers = [Field(None, Atom.BOOLEAN) for _ in sides]
    fields = (*key_fields, apart, *markers, *(field for row in rows for field in row))

    inputs = []
    for number, side in enumerate(sides):
        key = [part.value for part in keys[number]]
        values: dict[Field, e.Expr] = {field: e.null(field.type) for field in fields}
        values.update(zip((*key_fields, *rows[number]), key + side.relation.row, strict=True))
        values[markers[number]] = e.TRUE
        if key:
            values[apart] = kept_apart(key, number)
        inputs.append(Project(context.origin, (side.node,), (), tuple(values.items())))

    gathers = tuple(
        Gather(bag, tuple(map(e.column, rows[side])), e.column(markers[side]), side)
        for side, bag in enumerate(bags)
    )
    merged = Union(context.origin, tuple(inputs), fields)
    grouped_by = (*key_fields, apart) if key_fields else ()
    return Group(context.origin, (merged,), "cogroup", grouped_by, bags=gathers), key_fields


def kept_apart(key: Sequence[e.Expr], side: int) -> e.Expr:
    """A COGROUP's last key: null, unless the others match no other input's."""
    has_null = e.operate("or", *(e.operate("is null", part) for part in key_parts(key)))
    return e.only_if(has_null, e.Literal(Atom.INT, (), side))


def key_parts(key: Sequence[e.Expr]) -> list[e.Expr]:
    """The values that keep a key from matching if they are null. A lone tuple counts as several."""
    if len(key) == 1 and isinstance(type := key[0].type, TupleOf) and not is_ragged(type.members):
        return e.unpack(key[0])
    return list(key)


def keyed_inputs(
    context: Context, inputs: Sequence[s.Keyed], verb: str
) -> tuple[list[Rows], list[list[Named]]]:
    """Each input, and its keys cast to the types that all the inputs share."""
    sides = [Rows(context, r) for r in distinct_inputs(context, [i.input for i in inputs], verb)]
    keys = [rows.spread(input.keys) for rows, input in zip(sides, inputs, strict=True)]
    for input, key in zip(inputs, keys, strict=True):
        if len(key) != len(keys[0]):
            message = f"this input has {len(key)} keys, and the first has {len(keys[0])}"
            raise ScriptError(message, place=input.place)
    with located(inputs[-1].place):
        types = [
            shared_type([k.value.type for k in ks], "the keys") for ks in zip(*keys, strict=True)
        ]
        return sides, [
            [Named(k.name, e.cast(k.value, type)) for k, type in zip(key, types, strict=True)]
            for key in keys
        ]


def distinct_inputs(context: Context, inputs: Sequence[s.Relation], verb: str) -> list[Relation]:
    relations = [context.relation(input) for input in inputs]
    aliases = [input.name for input in inputs if isinstance(input, s.Alias)]
    for input in reversed(inputs):
        if isinstance(input, s.Alias) and aliases.count(input.name) > 1:
            hint = f"give it a second name first: copy = FOREACH {input.name} GENERATE *;"
            raise ScriptError(f"{input.name} appears twice in this {verb}", hint, input.place)
    return relations
