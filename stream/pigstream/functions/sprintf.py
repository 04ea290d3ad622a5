"""SPRINTF. Polars fills the common slots of a constant format, and Python the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from pigstream.functions.by_row import Thrown, by_row, mostly
from pigstream.functions.casts.printing import to_text
from pigstream.functions.formatter import Slot, filled, parse_format
from pigstream.functions.nested import unless_null
from pigstream.functions.signatures import mismatch
from pigstream.functions.strings import has_pairs
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, Ragged, Type, settled


def _is_simple(part: str | Slot, types: Sequence[Type]) -> bool:
    """Whether `_column` can fill it."""
    if isinstance(part, str):
        return True
    type = types[part.argument]
    return set(part.flags) <= {"-", "0"} and (
        (part.conversion == "s" and part.precision is None)
        or (part.conversion == "d" and type in (Atom.INT, Atom.LONG))
        or (
            part.conversion == "f"
            and type in (Atom.FLOAT, Atom.DOUBLE)
            and (part.precision or 0) < 10
        )
    )


def _column(slot: Slot, value: pl.Expr, text: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The filled slot, and whether it may be wrong."""
    is_odd = has_pairs(text) if slot.conversion == "s" and slot.width else pl.lit(False)
    if slot.conversion == "f":
        places = 6 if slot.precision is None else slot.precision
        scaled = value.cast(pl.Float64).abs() * 10.0**places
        is_clear = (scaled < 1e12) & ((scaled - scaled.floor() - 0.5).abs() > 1e-3)
        is_odd = ~is_clear | ((value == 0) & (1 / value < 0))
        whole = (scaled + 0.5).cast(pl.Int64, strict=False)
        text = pl.when(value < 0).then(pl.lit("-")).otherwise(pl.lit(""))
        text += (whole // 10**places).cast(pl.String)
        if places:
            text += "." + (whole % 10**places).cast(pl.String).str.zfill(places)
    if "0" in slot.flags:
        return text.str.zfill(slot.width), is_odd
    pad = text.str.pad_end if "-" in slot.flags else text.str.pad_start
    return pad(slot.width) if slot.width else text, is_odd


def _vectorised(slow: Kernel, parts: Sequence[str | Slot], count: int, one_row: Any) -> Kernel:
    def columns(_: pl.Expr, *values: pl.Expr) -> list[tuple[pl.Expr, pl.Expr]]:
        return [
            (pl.lit(part), pl.lit(False))
            if isinstance(part, str)
            else _column(part, values[part.argument], values[count + part.argument])
            for part in parts
        ]

    def build(*arguments: pl.Expr) -> pl.Expr:
        text = pl.concat_str(text for text, _ in columns(*arguments))
        for value in arguments[1 : count + 1]:
            text = unless_null(value, text)
        return text

    def is_odd(*arguments: pl.Expr) -> pl.Expr:
        return pl.any_horizontal(odd for _, odd in columns(*arguments))

    return mostly(replace(slow, build=build, fails=None, per_row=False), is_odd, one_row)


def _sprintf(call: Call) -> Kernel:
    if not call.types or any(isinstance(type, Ragged) for type in call.types):
        raise mismatch("SPRINTF", call.types, "a format and then values, each named in the call")
    types = tuple(map(settled, call.types[1:]))
    count = len(types)

    def one_row(format: str | None, *values: Any) -> str | None:
        if format is None or any(value is None for value in values):
            return None
        texts = values[count:]
        return "".join(
            part
            if isinstance(part, str)
            else filled(part, values[part.argument], texts[part.argument], types[part.argument])
            for part in parse_format(format, count)
        )

    # This kernel takes the values and then their texts, which Polars prints as Java would.
    kernel = by_row(
        "SPRINTF", (Atom.CHARARRAY, *types, *[Atom.CHARARRAY] * count), Atom.CHARARRAY, one_row
    )
    try:
        parts = parse_format(str(call.constants.get(0) or ""), count)
    except Thrown:
        parts = []
    if parts and all(_is_simple(part, types) for part in parts):
        kernel = _vectorised(kernel, parts, count, one_row)

    def with_texts(function: Any) -> Any:
        return lambda *all: function(*all, *map(to_text, all[len(all) - count :], types))

    return replace(
        kernel,
        parameters=(Atom.CHARARRAY, *types),
        build=with_texts(kernel.build),
        fails=kernel.fails and with_texts(kernel.fails),
    )


BUILTINS: dict[str, Builtin] = {"SPRINTF": _sprintf}
