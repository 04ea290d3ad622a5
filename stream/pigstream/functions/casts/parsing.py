"""Text -> value, as Pig reads it. Text that does not parse gives null."""

import math

import polars as pl

from pigstream.functions.casts.big import parse_big
from pigstream.functions.casts.time_parsing import iso_datetime as iso_datetime
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.casts.zones import host_zone
from pigstream.functions.nested import by_column
from pigstream.model.types import Atom, form

JAVA_SPACE = "".join(map(chr, range(33)))
_DECIMAL = r"^([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fFdD]?$"
_HEXADECIMAL = r"(?i)^([+-]?0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]+)[fd]?$"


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
            odd = odd.str.replace("[lL]$", "") if to is Atom.LONG else odd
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
        if plain.null_count() == texts.null_count() and math.isfinite(plain.sum()):
            return plain
        trimmed = texts.str.strip_chars(JAVA_SPACE)
        digits = trimmed.str.extract(_DECIMAL)
        words = trimmed.str.extract(r"^([+-]?(?:NaN|Infinity))$")
        numbers = digits.fill_null(words).cast(to, strict=False)
        hexadecimal = trimmed.str.extract(_HEXADECIMAL)
        rows = hexadecimal.is_not_null().arg_true()
        return numbers.scatter(rows, pl.Series(map(_from_hex, hexadecimal.gather(rows))).cast(to))

    return by_column(text, convert, to)


def _from_hex(text: str) -> float:
    try:
        return float.fromhex(text)
    except OverflowError:
        return float("-inf" if text.startswith("-") else "inf")
