"""How encoded rows become files. It is committed beside them, because the script may be edited
before they are written."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pigstream.model.types import Atom, BagOf, Field, MapOf, Member, Ragged, Schema, TupleOf, Type

LAYOUT = "layout"


class Recipe(msgspec.Struct, frozen=True):
    """All that it takes to make a storer."""

    function: str
    arguments: Sequence[str]
    compression: str = ""


def describe(recipe: Recipe, schema: Schema) -> str:
    return msgspec.json.encode([recipe, _plain_members(schema)]).decode()


def understand(layout: str) -> tuple[Recipe, Schema]:
    recipe, members = msgspec.json.decode(layout, type=tuple[Recipe, Any])
    return recipe, tuple(Field(member.name, member.type) for member in _members(members))


def _plain_members(members: Sequence[Member | Field]) -> list[Any]:
    return [[member.name, _plain(member.type)] for member in members]


def _plain(type: Type) -> Any:
    match type:
        case Atom():
            return type.name
        case TupleOf(members):
            return ["tuple", _plain_members(members)]
        case BagOf(members):
            return ["bag", _plain_members(members), type.tuple_name]
        case MapOf(value):
            return ["map", _plain(value)]
        case Ragged(item):
            return ["ragged", item.name]


def _members(plain: list[Any]) -> tuple[Member, ...]:
    return tuple(Member(name, _type(type)) for name, type in plain)


def _type(plain: Any) -> Type:
    match plain:
        case ["tuple", members]:
            return TupleOf(_members(members))
        case ["bag", members, tuple_name]:
            return BagOf(_members(members), tuple_name)
        case ["map", value]:
            return MapOf(_type(value))
        case ["ragged", item]:
            return Ragged(Atom[item])
    return Atom[plain]
