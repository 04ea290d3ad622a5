"""The arguments of a call, as a `@schemaFunction` sees them. The names are those of Pig's Java."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pigstream.functions.casts.atoms import BAG, MAP, TUPLE
from pigstream.model.types import Atom, BagOf, MapOf, Member, Ragged, TupleOf, Type


@dataclass
class FieldSchema:
    alias: str | None
    pig_type: Type

    @property
    def type(self) -> int:
        """Pig's DataType number."""
        match self.pig_type:
            case Atom.VARIANT | Ragged():
                return int(Atom.BYTES.value)
            case Atom() as atom:
                return int(atom.value)
            case MapOf():
                return MAP
        return TUPLE if isinstance(self.pig_type, TupleOf) else BAG

    @property
    def schema(self) -> "Schema | None":
        match self.pig_type:
            case TupleOf(members):
                return Schema(members)
            case BagOf(members):
                return Schema([Member(None, TupleOf(members))])
        return None

    def __str__(self) -> str:
        return str(Member(self.alias, self.pig_type))


class Schema:
    def __init__(self, members: Sequence[Member]) -> None:
        self.fields = [FieldSchema(member.name, member.type) for member in members]

    def size(self) -> int:
        return len(self.fields)

    def getFields(self) -> list[FieldSchema]:
        return self.fields

    def getField(self, key: int | str) -> FieldSchema | None:
        if isinstance(key, int):
            return self.fields[key]
        return next((field for field in self.fields if field.alias == key), None)

    def __str__(self) -> str:
        return f"{{{','.join(map(str, self.fields))}}}"


def members_in(made: object) -> list[Member] | None:
    """Of a schema function's result, if it is a schema, a field or a list of fields."""
    fields: list[Any] = (
        made.fields if isinstance(made, Schema) else made if isinstance(made, list) else [made]
    )
    if fields and all(isinstance(field, FieldSchema) for field in fields):
        return [Member(field.alias, field.pig_type) for field in fields]
    return None
