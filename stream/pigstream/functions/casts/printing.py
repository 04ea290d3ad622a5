"""Value -> text, as Pig prints it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pigstream.functions.casts.parsing import utf8
from pigstream.functions.casts.times import iso_text
from pigstream.functions.nested import by_column, unless_null, unpack, unpack_item
from pigstream.model.types import Atom, BagOf, MapOf, Member, Ragged, TupleOf, Type


def to_text(value: pl.Expr, type: Type) -> pl.Expr:
    """Null stays null, though inside a tuple, bag or map it prints as nothing."""
    match type:
        case Atom.FLOAT | Atom.DOUBLE:
            return by_column(value, _java_floats, pl.String())
        case Atom.DATETIME:
            return iso_text(value)
        case Atom.BIGINTEGER | Atom.BIGDECIMAL:
            return value.struct["text"]
        case Atom.BYTES:
            return utf8(value)
        case Atom.VARIANT:
            return utf8(value.struct.field("text"))
        case Atom():
            return value.cast(pl.String)
        case TupleOf(members):
            return unless_null(value, tuple_text(unpack(value, members), members))
        case BagOf(members):
            tuples = value.list.eval(tuple_text(unpack_item(pl.element(), members), members))
            return enclose("{", tuples.list.join(","), "}")
        case MapOf():
            entry = type.entries.members
            entries = value.list.eval(joined(unpack(pl.element(), entry), entry, "#"))
            return enclose("[", entries.list.join(","), "]")
        case Ragged():
            return joined([value], [Member(None, type)], ",")


def joined(values: Sequence[pl.Expr], members: Sequence[Member], separator: str) -> pl.Expr:
    first = members[0].type
    if isinstance(first, Ragged):
        texts = values[0].list.eval(to_text(pl.element(), first.item).fill_null(""))
        return texts.list.join(separator).fill_null("")
    pairs = zip(values, members, strict=True)
    return pl.concat_str((to_text(v, m.type).fill_null("") for v, m in pairs), separator=separator)


def tuple_text(values: Sequence[pl.Expr], members: Sequence[Member]) -> pl.Expr:
    return enclose("(", joined(values, members, ","), ")")


def enclose(left: str, text: pl.Expr, right: str) -> pl.Expr:
    return pl.concat_str(pl.lit(left), text, pl.lit(right))


def _java_floats(values: pl.Series) -> pl.Series:
    """The shortest digits that read back, laid out as Java does: 0.001 and 1.0E7."""
    texts, size = values.cast(pl.String), values.abs()
    odd = (((size >= 1e7) | (size < 1e-3)) & (size != 0) & size.is_not_nan()).arg_true()
    if odd.is_empty():
        return texts
    sign, whole, power, digits, first = map(pl.col, ["sign", "whole", "power", "digits", "first"])
    significant = digits.str.strip_chars("0")
    zeros = digits.str.find("[1-9]").cast(pl.Int32)
    scientific = pl.format(
        "{}{}.{}E{}",
        sign,
        first,
        significant.str.slice(1).str.pad_end(1, "0"),
        power.cast(pl.Int32).fill_null(0) + whole.str.len_bytes().cast(pl.Int32) - 1 - zeros,
    )
    pattern = r"^(?<sign>-?)(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)(?:e(?<power>.*))?"
    parts = _digits(values.gather(odd)).str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(digits=whole + pl.col("fraction"))
    parts = parts.with_columns(first=significant.str.head(1))
    return texts.scatter(odd, parts.select(scientific.fill_null(sign + "Infinity")).to_series())


def _digits(values: pl.Series) -> pl.Series:
    """Java 17 prints a whole number under 2**63 in full, less the digits that are all noise."""
    precision = 24 if values.dtype == pl.Float32 else 53
    size = np.abs(values.to_numpy()).astype(np.float64)
    large = np.flatnonzero((size >= 2.0**precision) & (size < 2.0**63))
    noise_bits = np.maximum(np.frexp(size[large])[1] - precision - 2, 0)
    unit = 10 ** (noise_bits * np.log10(2)).astype(np.uint64)
    rounded = pl.Series((size[large].astype(np.uint64) + unit // 2) // unit * unit)
    signed = rounded.cast(pl.Int128) * values.gather(large).sign().cast(pl.Int128)
    return values.cast(pl.String).scatter(large, signed.cast(pl.String))
