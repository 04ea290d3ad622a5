"""Value -> text, as Pig prints it."""

from collections.abc import Sequence

import polars as pl

from pigstream.functions.casts.floats import java_floats
from pigstream.functions.casts.map_order import in_java_order
from pigstream.functions.casts.parsing import utf8
from pigstream.functions.casts.times import iso_text
from pigstream.functions.nested import by_column, unless_null, unpack, unpack_item
from pigstream.model.types import Atom, BagOf, MapOf, Member, Ragged, TupleOf, Type


def to_text(value: pl.Expr, type: Type) -> pl.Expr:
    """Null stays null, though inside a tuple, bag or map it prints as nothing."""
    match type:
        case Atom.FLOAT | Atom.DOUBLE:
            return by_column(value, java_floats, pl.String())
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
            texts = joined(unpack(pl.element(), entry), entry, "#")
            entries = in_java_order(value, type).list.eval(texts)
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
