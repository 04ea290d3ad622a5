"""Text -> value, as Pig reads it. Text that does not parse gives null."""

import re
from typing import Any

import polars as pl

from pigstream.functions.casts.big import parse_big
from pigstream.functions.casts.time_parsing import iso_datetime as iso_datetime
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.casts.zones import host_zone
from pigstream.functions.nested import by_column
from pigstream.model.types import Atom, BagOf, MapOf, TupleOf, Type, form, is_ragged

JAVA_SPACE = "".join(map(chr, range(33)))
_DECIMAL = r"^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fFdD]?$"


def utf8(data: pl.Expr) -> pl.Expr:
    """Bytes as text, with U+FFFD for those that are not UTF-8."""
    return by_column(data, decode_utf8, pl.String())


def decode_utf8(data: pl.Series) -> pl.Series:
    try:
        return data.cast(pl.String)
    except pl.exceptions.ComputeError:
        texts = [None if value is None else value.decode(errors="replace") for value in data]
        return pl.Series(data.name, texts, pl.String)


def parse(text: pl.Expr, to: Atom, *, was_bytes: bool) -> pl.Expr:
    """Pig has one routine for chararrays and another for bytearrays, which differ at the edges."""
    match to:
        case Atom.INT | Atom.LONG:
            return _integer(text, to, was_bytes)
        case Atom.FLOAT | Atom.DOUBLE:
            return _floating(text, form(to))
        case Atom.BOOLEAN:
            words = {"true": True, "false": False}
            return text.str.to_lowercase().replace_strict(words, default=None)
        case Atom.DATETIME:
            return parse_iso(text, host_zone())
        case Atom.BIGINTEGER | Atom.BIGDECIMAL:
            return parse_big(text, to)
    return text.cast(form(to))


def _integer(text: pl.Expr, to: Atom, was_bytes: bool) -> pl.Expr:
    def convert(texts: pl.Series) -> pl.Series:
        plain = texts.cast(form(to), strict=False)
        if plain.null_count() == texts.null_count():
            return plain
        odd: pl.Expr = pl.when(plain.is_null()).then(texts)
        limit = 2.0 ** (31 if to is Atom.INT else 63)
        real = pl.col("real")
        if was_bytes:
            odd = odd.str.strip_chars(JAVA_SPACE)
            odd = odd.str.replace(r"^(-?[0-9]+)[lL]$", "$1") if to is Atom.LONG else odd
            fits = real.is_between(-limit - 1, limit, "right" if to is Atom.LONG else "none")
        else:
            fits = (real <= limit) | real.is_nan()
        return (
            pl.select(odd=odd)
            .with_columns(real=_floating(pl.col("odd"), pl.Float64()))
            .select(
                pl.coalesce(
                    plain,
                    pl.col("odd").cast(form(to), strict=False),
                    pl.when(fits).then(real.cast(form(to), wrap_numerical=True)),
                )
            )
            .to_series()
        )

    return by_column(text, convert, form(to))


def _floating(text: pl.Expr, to: pl.DataType) -> pl.Expr:
    def convert(texts: pl.Series) -> pl.Series:
        plain = texts.cast(to, strict=False)
        if plain.null_count() == texts.null_count() and plain.is_finite().all():
            return plain
        trimmed = texts.str.strip_chars(JAVA_SPACE)
        digits = trimmed.str.extract(_DECIMAL)
        words = trimmed.str.extract(r"^([+-]?(?:NaN|Infinity))$")
        return digits.fill_null(words).cast(to, strict=False)

    return by_column(text, convert, to)


def parse_complex(text: str, to: Type) -> Any:
    """`(a,b)`, `{(a),(b)}` or `[k#v]` as Python values, with bytes for the leaves."""
    if isinstance(to, Atom):
        return text.encode() or None
    brackets = {TupleOf: "()", BagOf: "{}", MapOf: "[]"}[type(to)]
    text = text.strip()
    if text[:1] + text[-1:] != brackets:
        return None
    parts = _split(text[1:-1])
    if isinstance(to, BagOf):
        return [parse_complex(part, TupleOf(to.members)) for part in parts if part]
    if isinstance(to, MapOf):
        entries = (part.partition("#") for part in parts if part)
        return {key: parse_complex(value, to.value) for key, _, value in entries}
    assert isinstance(to, TupleOf)
    if is_ragged(to.members):
        return tuple(part.encode() or None for part in parts)
    if len(parts) < len(to.members):
        return None
    return tuple(parse_complex(p, m.type) for p, m in zip(parts, to.members, strict=False))


def _split(text: str) -> list[str]:
    """At the commas that are outside all brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(){},]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "([{" else -1
        elif depth == 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]
