"""Every conversion between types. A value that does not convert becomes null."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from pigstream.functions.casts.atoms import atom_from_text, cast_atom
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.parsing import utf8
from pigstream.functions.casts.structures import parse_structure
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.nested import (
    by_column,
    for_each,
    pack,
    pack_item,
    unless_null,
    unpack,
    unpack_item,
    value_at,
)
from pigstream.model.errors import ScriptError
from pigstream.model.types import (
    ALL_NUMBERS,
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    Ragged,
    TupleOf,
    Type,
    form,
    is_ragged,
)

_INTERCHANGEABLE = (Atom.BOOLEAN, Atom.CHARARRAY, *ALL_NUMBERS)


def cast(value: pl.Expr, source: Type, to: Type) -> pl.Expr:
    """Raises ScriptError if Pig has no such cast."""
    if source == to:
        return value
    match source, to:
        case Atom.NULL, _:
            return pl.lit(None, form(to))
        case Atom(), Atom() if _atoms_cast(source, to):
            return cast_atom(value, source, to)
        case Atom.BYTES, TupleOf() | BagOf() | MapOf():
            return from_text(utf8(value), to)
        case Atom.VARIANT, TupleOf() | BagOf() | MapOf():
            return _from_variant(value, to)
        case TupleOf() | BagOf() | MapOf(), Atom.VARIANT:
            return through_python(value, source, to, lambda v: v)
        case TupleOf(members), TupleOf(wanted) if _widths_fit(members, wanted):
            return unless_null(value, pack(cast_row(unpack(value, members), members, wanted)))
        case BagOf(members), BagOf(wanted) if _widths_fit(members, wanted):
            values = unpack_item(pl.element(), members)
            return value.list.eval(pack_item(cast_row(values, members, wanted)))
        case MapOf(), MapOf():
            return cast(value, source.entries, to.entries)
        case Ragged(), Ragged():
            return value.list.eval(cast(pl.element(), source.item, to.item))
    raise ScriptError(f"cannot cast {source} to {to}")


def cast_row(
    values: Sequence[pl.Expr], members: Sequence[Member], wanted: Sequence[Member]
) -> list[pl.Expr]:
    """Field by field, where either side may have no schema."""
    source, to = members[0].type, wanted[0].type
    if isinstance(source, Ragged) and not isinstance(to, Ragged):
        parts = (value_at(values, members, i) for i in range(len(wanted)))
        return [cast(part, source.item, w.type) for part, w in zip(parts, wanted, strict=True)]
    if isinstance(to, Ragged) and not isinstance(source, Ragged):
        return [pl.list([cast(v, m.type, to.item) for v, m in zip(values, members, strict=True)])]
    return [cast(v, m.type, w.type) for v, m, w in zip(values, members, wanted, strict=True)]


def from_text(text: pl.Expr, to: Type) -> pl.Expr:
    """What a loader does with a field's text: the same as a cast from bytearray."""
    return atom_from_text(text, to) if isinstance(to, Atom) else parse_structure(text, to)


def through_python(
    value: pl.Expr, source: Type, to: Type, convert: Callable[[Any], Any]
) -> pl.Expr:
    """The slow way, a value at a time, for what has no fixed shape."""

    def convert_all(column: pl.Series) -> pl.Series:
        values = [None if v is None else convert(v) for v in to_values(column, source)]
        return to_column(values, to)[0]

    return by_column(value, convert_all, form(to))


def common_type(left: Type, right: Type) -> Type | None:
    """What both are cast to when they meet as keys, branches or the inputs of a UNION."""
    if left == right or right is Atom.NULL:
        return left
    if left is Atom.NULL:
        return right
    if left in UNTYPED or right in UNTYPED:
        return next((t for t in (left, right) if t not in UNTYPED), Atom.VARIANT)
    match left, right:
        case Atom(), Atom() if left in ALL_NUMBERS and right in ALL_NUMBERS:
            return max(left, right, key=ALL_NUMBERS.index)
        case (TupleOf(ours), TupleOf(theirs)) | (BagOf(ours), BagOf(theirs)):
            members = _common_members(ours, theirs)
            return (BagOf if isinstance(left, BagOf) else TupleOf)(members) if members else None
        case MapOf(), MapOf():
            untyped = Atom.VARIANT in (left.value, right.value)
            value = Atom.VARIANT if untyped else common_type(left.value, right.value)
            return MapOf(value) if value else None
        case Ragged(), Ragged():
            return Ragged(Atom.VARIANT)
    return None


def _common_members(left: Sequence[Member], right: Sequence[Member]) -> tuple[Member, ...]:
    if is_ragged(left) or is_ragged(right) or len(left) != len(right):
        return (Member(None, Ragged(Atom.VARIANT)),)
    pairs = [(a.name, common_type(a.type, b.type)) for a, b in zip(left, right, strict=True)]
    members = tuple(Member(name, type) for name, type in pairs if type)
    return members if len(members) == len(pairs) else ()


def _atoms_cast(source: Atom, to: Atom) -> bool:
    if source in UNTYPED or to is Atom.VARIANT:
        return True
    return source in _INTERCHANGEABLE and to in _INTERCHANGEABLE


def _widths_fit(members: Sequence[Member], wanted: Sequence[Member]) -> bool:
    return len(members) == len(wanted) or is_ragged(members) or is_ragged(wanted)


def _from_variant(value: pl.Expr, to: Type) -> pl.Expr:
    def from_kind(kind: int, values: pl.Expr) -> pl.Expr:
        if kind == Atom.BYTES.value:
            return from_text(utf8(values.struct["text"]), to)
        return through_python(values, Atom.VARIANT, to, lambda v: v)

    return for_each(value.struct["kind"], value, from_kind, form(to))
