"""STRSPLIT and STRSPLITTOBAG, which follow Java's String.split."""

from typing import Any

import polars as pl

from pigstream.functions.by_row import Thrown
from pigstream.functions.nested import pack, unless_null
from pigstream.functions.patterns import TEXT, Vectorised, for_polars, pattern_kernel, untyped
from pigstream.functions.regex import Pattern
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import UNKNOWN_MEMBERS, Atom, BagOf, TupleOf

_TUPLE, _BAG = TupleOf(UNKNOWN_MEMBERS), BagOf(UNKNOWN_MEMBERS)
_MOST_PIECES = 100
"""A greater limit makes too large a pattern for Polars."""


def _split_row(text: str, pattern: Pattern, limit: int | None = 0) -> list[str]:
    if limit is None:
        raise Thrown("the limit is null")
    pieces: list[str] = []
    end = 0
    for found in pattern.matches(text):
        if len(pieces) == limit - 1:
            break
        if found.end():
            pieces.append(text[end : found.start()])
            end = found.end()
    pieces.append(text[end:])
    while limit == 0 and text and pieces and not pieces[-1]:
        pieces.pop()
    return pieces


def _split_column(text: pl.Expr, pattern: Pattern, limit: int) -> pl.Expr:
    at = for_polars(pattern)
    if (character := pattern.character) is not None:
        if limit > 0:
            parts = text.str.splitn(character, limit)
            return unless_null(
                text, pl.list([parts.struct[i] for i in range(limit)]).list.drop_nulls()
            )
        if limit < 0:
            return text.str.split(character)
        kept = text.str.strip_chars_end(character)
        return kept.str.split(character).list.slice(
            ((kept == "") & (text != "")).fill_null(False).cast(pl.Int64)
        )
    pieces = text.str.split(at, literal=False)
    if limit > 0:
        rest = text.str.replace(rf"\A(?:(?s:.*?)(?:{at})){{{limit - 1}}}", "")
        cut = pl.concat_list(pieces.list.head(limit - 1), rest)
        return pl.when(pieces.list.len() > limit).then(cut).otherwise(pieces)
    if limit < 0:
        return pieces
    last = pieces.list.agg((pl.element() != "").arg_true().max())
    return pieces.list.head((last + 1).fill_null((text == "").cast(pl.UInt32)))


def _splitter(name: str, type: TupleOf | BagOf) -> Builtin:
    def one_row(*arguments: Any) -> object:
        pieces = _split_row(*arguments)
        return tuple(pieces) if type is _TUPLE else list(zip(pieces))

    def vectorise(pattern: Pattern, limit: int = 0) -> Vectorised | None:
        def build(text: pl.Expr) -> pl.Expr:
            pieces = untyped(_split_column(text, pattern, limit))
            if type is _TUPLE:
                return unless_null(text, pack([pieces]))
            return pieces.list.eval(pl.list([pl.element()]))

        return None if pattern.may_be_empty or limit > _MOST_PIECES else build

    def choose(call: Call) -> Kernel:
        parameters = (TEXT, TEXT, Atom.INT)[: max(len(call.types), 1)]
        return pattern_kernel(call, name, parameters, type, one_row, vectorise, lenient=True)

    return choose


BUILTINS: dict[str, Builtin] = {
    "STRSPLIT": _splitter("STRSPLIT", _TUPLE),
    "STRSPLITTOBAG": _splitter("STRSPLITTOBAG", _BAG),
}
