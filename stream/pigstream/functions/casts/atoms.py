"""Casts between types that have no parts."""

import polars as pl

from pigstream.functions.casts import big
from pigstream.functions.casts.parsing import parse, utf8
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.times import in_zone, milliseconds
from pigstream.functions.casts.zones import host_zone
from pigstream.functions.nested import for_each, unless_null
from pigstream.model.types import ALL_NUMBERS, BIG, Atom, form

MAP, TUPLE, BAG = 100, 110, 120
"""A variant's `kind` is one of these, or an Atom's value."""

_NUMERIC = (Atom.BOOLEAN, *ALL_NUMBERS)


def cast_atom(value: pl.Expr, source: Atom, to: Atom) -> pl.Expr:
    if source is to:
        return value
    if to is Atom.VARIANT:
        number = cast_atom(value, source, Atom.DOUBLE) if source in _NUMERIC else None
        text = cast_atom(value, source, Atom.BYTES)
        return unless_null(value, variant(source.value, text, number))
    if source is Atom.VARIANT:
        return _from_variant(value, to)
    if source in _NUMERIC and to in _NUMERIC:
        return _number(value, source, to)
    if source in ALL_NUMBERS and to is Atom.DATETIME:
        return in_zone(cast_atom(value, source, Atom.LONG), host_zone())
    if source is Atom.BYTES:
        return parse(utf8(value), to, was_bytes=True)
    return parse(to_text(value, source), to, was_bytes=False)


def atom_from_text(text: pl.Expr, to: Atom) -> pl.Expr:
    """The same as a cast from bytearray."""
    if to is Atom.VARIANT:
        return unless_null(text, variant(Atom.BYTES.value, text))
    return parse(text, to, was_bytes=True)


def _number(value: pl.Expr, source: Atom, to: Atom) -> pl.Expr:
    if source not in BIG and to not in BIG:
        return value.cast(form(to), wrap_numerical=to in (Atom.INT, Atom.LONG))
    if source not in BIG:
        real = to is Atom.BIGDECIMAL and source in (Atom.FLOAT, Atom.DOUBLE)
        through = Atom.DOUBLE if real else Atom.LONG
        return big.parse_big(to_text(cast_atom(value, source, through), through), to)
    match to:
        case Atom.BIGDECIMAL:
            return value
        case Atom.BIGINTEGER:
            return big.compute(big.truncated, [value])
        case Atom.BOOLEAN:
            return value.struct["order"] != big.ZERO
        case Atom.INT | Atom.LONG:
            return cast_atom(big.low_bits(value), Atom.LONG, to)
    return value.struct["text"].cast(form(to))


def _from_variant(value: pl.Expr, to: Atom) -> pl.Expr:
    """Each value is cast from the type that it really has."""
    if to in (Atom.BYTES, Atom.CHARARRAY):
        return cast_atom(value.struct["text"], Atom.BYTES, to)

    def from_kind(kind: int, text: pl.Expr) -> pl.Expr | None:
        if kind in (MAP, TUPLE, BAG):
            return None
        source = Atom(kind)
        real = cast_atom(text, Atom.BYTES, source)
        if source is Atom.DATETIME and to in ALL_NUMBERS:
            real, source = milliseconds(real), Atom.LONG
        return cast_atom(real, source, to)

    return for_each(value.struct["kind"], value.struct["text"], from_kind, form(to))


def variant(
    kind: int, text: pl.Expr, number: pl.Expr | None = None, json: pl.Expr | None = None
) -> pl.Expr:
    return pl.struct(
        kind=pl.lit(kind, pl.UInt8),
        number=pl.lit(None, pl.Float64) if number is None else number,
        text=text.cast(pl.Binary),
        json=pl.lit(None, pl.String) if json is None else json,
    )
