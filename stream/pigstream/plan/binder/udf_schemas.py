"""The schemas that Python functions declare."""

from collections.abc import Sequence
from dataclasses import replace

from pigstream.functions.udfs.calling import users_code
from pigstream.functions.udfs.loading import Instance
from pigstream.functions.udfs.schemas import Schema, members_in
from pigstream.language.parser import parse_schema
from pigstream.model.errors import ScriptError
from pigstream.model.types import Atom, BagOf, MapOf, Member, Ragged, TupleOf, Type

EVALUATING = ("exec", "__call__")
"""The methods that make an object a function."""


def result_of(udf: Instance, arguments: Sequence[Member]) -> Member:
    if text := udf.declared("output_schema", *EVALUATING, "final"):
        return _as_one(udf, _parsed(text, f"the @outputSchema of {udf.name}"))
    if name := udf.declared("output_schema_function", *EVALUATING, "final"):
        return _as_one(udf, _computed(udf, str(name), arguments))
    return Member(None, Atom.VARIANT)


def partial_of(udf: Instance, result: Type) -> Type:
    """Of an algebraic function."""
    if text := udf.declared("partial_schema"):
        return _as_one(udf, _parsed(text, f"the @algebraic schema of {udf.name}")).type
    return result


def loaded_by(loader: Instance) -> list[Member] | None:
    text = loader.declared("output_schema", "load")
    return _parsed(text, f"the @outputSchema of {loader.name}") if text else None


def _computed(udf: Instance, name: str, arguments: Sequence[Member]) -> list[Member]:
    function = udf.source.named(name)
    with users_code(f"the schema function {name} failed", udf.source.file, ScriptError):
        made = function(Schema(arguments))
    if made is None:
        return [Member(None, Atom.VARIANT)]
    return members_in(made) or _parsed(made, f"the schema that {name} returned")


def _parsed(text: object, what: str) -> list[Member]:
    try:
        declared = parse_schema(str(text))
    except ScriptError as error:
        raise ScriptError(f"{what}, {text!r}, is wrong: {error.message}", error.hint) from None
    return [Member(field.name, field.type or Atom.BYTES) for field in declared]


def _as_one(udf: Instance, declared: Sequence[Member]) -> Member:
    jython = udf.source.language == "jython"
    members = tuple(replace(member, type=_as_returned(member.type, jython)) for member in declared)
    if len(members) == 1 and not isinstance(members[0].type, Ragged):
        return members[0]
    return Member(None, TupleOf(members))


def _as_returned(type: Type, jython: bool) -> Type:
    """Where a UDF declares no type, its results keep their own. Jython has no 32-bit float."""
    match type:
        case TupleOf(members) | BagOf(members):
            parts = (replace(m, type=_as_returned(m.type, jython)) for m in members)
            return replace(type, members=tuple(parts))
        case MapOf(value):
            return MapOf(_as_returned(value, jython))
        case Atom.FLOAT if jython:
            return Atom.DOUBLE
    return Atom.VARIANT if type in (Atom.BYTES, Atom.NULL) else type
