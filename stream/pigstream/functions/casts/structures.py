"""Text -> tuple, bag or map, a column at a time.

A regular expression finds the rows that are written just as Pig prints them and have no brackets
in their atoms. Those are split by Polars, and only the others are scanned.
"""

from functools import partial

import polars as pl

from pigstream.functions.casts.atoms import atom_from_text
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.plucking import Plucked, value_texts
from pigstream.functions.casts.scanning import parse_complex
from pigstream.functions.nested import by_column, pack, pack_item, unless_null
from pigstream.model.types import Atom, BagOf, MapOf, Member, Ragged, TupleOf, Type, form

_ATOM = r"[^\[\](){},]*"
_KEY = r"[^\[\](){},#]+"
_LONGEST_PATTERN = 2000
"""A pattern doubles with each level of bags and maps. Past this, every row is scanned."""


def parse_structure(text: pl.Expr, to: Type) -> pl.Expr:
    def convert(texts: pl.Series) -> pl.Series:
        if (pattern := _pattern(to)) is None:
            return _scan(texts, to)
        plain = texts.str.contains(f"^{pattern}$")
        odd = plain.not_().arg_true()
        if odd.is_empty():
            return texts.to_frame().select(_split(pl.first(), to)).to_series()
        frame = pl.select(text=pl.when(plain).then(texts))
        both = frame.select(_split(pl.first(), to)).to_series().append(_scan(texts.gather(odd), to))
        rows = pl.int_range(len(texts), eager=True)
        return both.gather(rows.scatter(odd, pl.int_range(len(texts), len(both), eager=True)))

    return by_column(text, convert, form(to))


def _scan(texts: pl.Series, to: Type) -> pl.Series:
    return to_column([parse_complex(text or "", to) for text in texts.to_list()], to)[0]


def _pattern(type: Type) -> str | None:
    match type:
        case Atom():
            return _ATOM
        case Ragged():
            return r"[^\[\](){}]*"
        case Plucked():
            return _pattern(type.map)
        case TupleOf(members):
            parts = [_pattern(member.type) for member in members]
            whole = rf"\({','.join(filter(None, parts))}\)" if all(parts) else None
        case BagOf(members):
            item = _pattern(TupleOf(members))
            whole = item and rf"\{{(?:{item}(?:,{item})*)?\}}"
        case MapOf():
            item = _pattern(type.value)
            whole = item and rf"\[(?:{_KEY}#{item}(?:,{_KEY}#{item})*)?\]"
    return whole if whole and len(whole) <= _LONGEST_PATTERN else None


def _split(text: pl.Expr, type: Type) -> pl.Expr:
    """Text that is known to fit the type's pattern."""
    each = pl.element()
    match type:
        case Atom():
            return atom_from_text(text, type)
        case Ragged():
            return text.str.split(",").list.eval(atom_from_text(each, type.item))
        case Plucked():
            return by_column(text, partial(_plucked, type), form(type))
        case TupleOf(members):
            return unless_null(text, pack(_fields(_inside(text, "()"), members)))
        case BagOf(members):
            if any(_has_tuples(member.type) for member in members):
                tuples = text.str.extract_all(_pattern(TupleOf(members)) or "")
                return tuples.list.eval(pack_item(_fields(_inside(each, "()"), members)))
            tuples = text.str.strip_prefix("{(").str.strip_suffix(")}").str.split("),(")
            items = tuples.list.eval(pack_item(_fields(each, members)))
            return pl.when(text == "{}").then(pl.lit([], form(type))).otherwise(items)
        case MapOf():
            return _map(text, type)


def _plucked(type: Plucked, maps: pl.Series) -> pl.Series:
    texts = [value_texts(maps, key).alias(str(i)) for i, key in enumerate(type.keys)]
    values = [_split(pl.col(text.name), type.map.value) for text in texts]
    return pl.DataFrame(texts).select(pl.when(maps.is_not_null()).then(pack(values))).to_series()


def _inside(text: pl.Expr, brackets: str) -> pl.Expr:
    return text.str.strip_prefix(brackets[0]).str.strip_suffix(brackets[1])


def _has_tuples(type: Type) -> bool:
    if isinstance(type, MapOf):
        return _has_tuples(type.value)
    return isinstance(type, TupleOf | BagOf) and not isinstance(type, Plucked)


def _fields(text: pl.Expr, members: tuple[Member, ...]) -> list[pl.Expr]:
    if len(members) == 1:
        return [_split(text, members[0].type)]
    if all(isinstance(member.type, Atom) for member in members):
        parts = text.str.splitn(",", len(members))
    else:
        parts = text.str.extract_groups(f"^{','.join(f'({_pattern(m.type)})' for m in members)}$")
    names = [str(i) for i in range(len(members))]
    values = (_split(pl.field(n), m.type).alias(n) for n, m in zip(names, members, strict=True))
    whole = parts.struct.rename_fields(names).struct.with_fields(values)
    return [whole.struct[name] for name in names]


def _map(text: pl.Expr, type: MapOf) -> pl.Expr:
    if isinstance(type.value, Atom):
        entries = _inside(text, "[]").str.split(",")
        entries = pl.when(text == "[]").then(pl.lit([], pl.List(pl.String))).otherwise(entries)
    else:
        entries = text.str.extract_all(f"{_KEY}#{_pattern(type.value)}")
    value = pl.field("1")
    entry = pl.element().str.splitn("#", 2).struct.rename_fields(["0", "1"])
    entry = entry.struct.with_fields(
        _split(pl.when(value != "").then(value), type.value).alias("1")
    )
    return by_column(entries.list.eval(entry), _last_of_each_key, form(type))


def _last_of_each_key(maps: pl.Series) -> pl.Series:
    named = maps.list.eval(pl.element().struct.rename_fields(["key", "value"]))
    entries = named.list.to_map().map.entries()
    return entries.list.eval(pl.element().struct.rename_fields(["0", "1"]))
