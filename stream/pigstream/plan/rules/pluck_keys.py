"""Load only the values that `m#'key'` asks for, if nothing else reads a map in a text file."""

from collections import defaultdict
from dataclasses import replace
from typing import Protocol, runtime_checkable

from pigstream.functions.casts.plucking import Plucked
from pigstream.functions.operators import MapLookup
from pigstream.model.types import Atom, BagOf, Field, MapOf, Member
from pigstream.plan import expressions as e
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Flatten, Load, Node, Project

_MOST_KEYS = 8  # each key is another search of the text


@runtime_checkable
class Plucks(Protocol):
    """A table that can be asked for a Plucked type."""

    plucks: bool


def pluck_keys(plan: Plan) -> Plan:
    loads = [load for load in plan.all(Load) if isinstance(load.source, Plucks)]
    new = _narrowed(plan, {field for load in loads for field in load.fields})

    def pluck(value: e.Expr) -> e.Expr:
        match value:
            case e.Column() if value.field in new:
                return e.column(new[value.field])
            case e.Apply(kernel=MapLookup(key=key), arguments=(e.Expr(type=Plucked() as type),)):
                return e.Get(value.type, value.arguments, type.keys.index(key))
        return value

    def rebuild(node: Node) -> Node:
        node = node.map_expressions(lambda value: e.transform(value, pluck))
        match node:
            case Load():
                outputs = (
                    (new[f], replace(w, column=new[f].column, type=new[f].type))
                    if f in new
                    else (f, w)
                    for f, w in node.outputs
                )
                return replace(node, outputs=tuple(outputs))
            case Project():
                return replace(node, kept=tuple(new.get(f, f) for f in node.kept))
            case Flatten():
                return replace(node, outputs=tuple(new.get(f, f) for f in node.outputs))
        return node

    return plan.rewritten(rebuild) if new else plan


def _narrowed(plan: Plan, loaded: set[Field]) -> dict[Field, Field]:
    """What takes the place of each map that is only looked into, and of each bag of them."""
    keys: dict[Field, set[str]] = defaultdict(set)
    flattens: dict[Field, list[Flatten]] = defaultdict(list)
    whole: set[Field] = set()

    def note(value: e.Expr) -> e.Expr:
        match value:
            case e.Apply(kernel=MapLookup(key=key), arguments=(e.Column(field=field),)):
                keys[field].add(key)
                return e.null(value.type)
        return value

    for node in plan.nodes:
        if isinstance(node, Flatten) and isinstance(node.bag, e.Column):
            flattens[node.bag.field].append(node)
            continue
        rest = node.map_expressions(lambda value: e.transform(value, note))
        whole |= e.fields_in(*rest.expressions()) if isinstance(rest, Project) else rest.reads()

    def plucked(field: Field) -> Field:
        if field in whole or not 0 < len(keys[field]) <= _MOST_KEYS:
            return field
        if not isinstance(field.type, MapOf) or not isinstance(field.type.value, Atom):
            return field
        return Field(field.name, Plucked.of(field.type, tuple(sorted(keys[field]))))

    new = {field: plucked(field) for field in loaded}
    for bag in loaded - whole:
        if isinstance(bag.type, BagOf) and len(flattens[bag]) == 1:
            parts = {field: plucked(field) for field in flattens[bag][0].outputs}
            if list(parts) != list(parts.values()):
                pairs = zip(bag.type.members, parts.values(), strict=True)
                members = tuple(Member(member.name, part.type) for member, part in pairs)
                new |= {**parts, bag: Field(bag.name, BagOf(members))}
    return {old: field for old, field in new.items() if field != old}
