"""What to compare, sort, group or join on, where a value's own form would give the wrong answer.

A datetime's zone and a bigdecimal's scale do not count, and -0.0 comes before 0.0.
"""

import polars as pl

from pigstream.functions.nested import pack, unless_null, unpack
from pigstream.model.types import Atom, Field, MapOf, TupleOf, Type


def needs_key(type: Type) -> bool:
    """To be sorted, grouped or joined. Pig's groups keep the bigdecimals 1.5 and 1.50 apart."""
    if isinstance(type, TupleOf):
        return any(needs_key(member.type) for member in type.members)
    return type is Atom.DATETIME


def key_column(field: Field) -> pl.Expr:
    """The field's key. If that is not the field itself, it has a name of its own."""
    value = pl.col(field.column)
    return key(value, field.type).alias(f"{field.column}.key") if needs_key(field.type) else value


def key(value: pl.Expr, type: Type) -> pl.Expr:
    """Two keys are equal, or in order, just when Pig finds the two values to be."""
    match type:
        case Atom.DATETIME:
            return value.struct["instant"]
        case Atom.BIGINTEGER | Atom.BIGDECIMAL:
            return value.struct["order"]
        case Atom.FLOAT | Atom.DOUBLE:
            bits = value.cast(pl.Float64).fill_nan(float("nan")).reinterpret(dtype=pl.Int64)
            return pl.when(bits < 0).then(bits.xor(2**63 - 1)).otherwise(bits)
        case TupleOf(members):
            parts = zip(unpack(value, members), members, strict=True)
            return unless_null(value, pack([key(part, member.type) for part, member in parts]))
        case MapOf():
            return value.list.sort()
    return value
