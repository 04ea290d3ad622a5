"""Casts between types that have no parts."""

import polars as pl

from pigstream.functions.casts.parsing import parse, utf8
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import unless_null
from pigstream.model.types import NUMBERS, Atom, form

MAP, TUPLE, BAG = 100, 110, 120
"""A variant's `kind` is one of these, or an Atom's value."""

_NUMERIC = (Atom.BOOLEAN, *NUMBERS)


def cast_atom(value: pl.Expr, source: Atom, to: Atom) -> pl.Expr:
    if source is to:
        return value
    if to is Atom.VARIANT:
        number = value.cast(pl.Float64) if source in _NUMERIC else pl.lit(None, pl.Float64)
        return unless_null(
            value, variant(source.value, cast_atom(value, source, Atom.BYTES), number)
        )
    if source is Atom.VARIANT:
        from_text = cast_atom(value.struct.field("text"), Atom.BYTES, to)
        if to not in _NUMERIC:
            return from_text
        # A number casts as a number, but one that fits a long exactly is only exact as text.
        number = value.struct.field("number")
        exact = pl.when(value.struct.field("kind") == Atom.LONG.value).then(
            cast_atom(cast_atom(value.struct.field("text"), Atom.BYTES, Atom.LONG), Atom.LONG, to)
        )
        return pl.coalesce(exact, cast_atom(number, Atom.DOUBLE, to), from_text)
    if source in _NUMERIC and to in _NUMERIC:
        return value.cast(form(to), wrap_numerical=to in (Atom.INT, Atom.LONG))
    if source is Atom.BYTES:
        return parse(utf8(value), to, was_bytes=True)
    return parse(to_text(value, source), to, was_bytes=False)


def variant(
    kind: int, text: pl.Expr, number: pl.Expr | None = None, json: pl.Expr | None = None
) -> pl.Expr:
    return pl.struct(
        kind=pl.lit(kind, pl.UInt8),
        number=pl.lit(None, pl.Float64) if number is None else number,
        text=text.cast(pl.Binary),
        json=pl.lit(None, pl.String) if json is None else json,
    )
