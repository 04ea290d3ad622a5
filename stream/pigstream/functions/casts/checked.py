"""The casts that need more than `cast` has: the script's settings, or a way to fail a row."""

from collections.abc import Mapping

import polars as pl

from pigstream.functions.casts import cast
from pigstream.functions.casts.time_parsing import parse_iso
from pigstream.functions.casts.times import in_zone
from pigstream.functions.casts.zones import default_zone, host_zone
from pigstream.model.functions import Kernel
from pigstream.model.types import BIG, UNTYPED, Atom, Type


def checked_cast(source: Type, to: Type, settings: Mapping[str, str]) -> Kernel | None:
    """None if a plain cast does the same."""
    if to in BIG and source in (Atom.CHARARRAY, *UNTYPED):
        return _to_big(source, to)
    if to is not Atom.DATETIME or source not in UNTYPED:
        return None
    if (zone := default_zone(settings)) == host_zone():
        return None

    def build(value: pl.Expr) -> pl.Expr:
        read = parse_iso(cast(value, source, Atom.CHARARRAY), zone)
        if source is Atom.BYTES:
            return read
        counted = in_zone(cast(value, source, Atom.LONG), zone)
        return pl.when(value.struct["number"].is_null()).then(read).otherwise(counted)

    return Kernel(f"({to})", (source,), to, build)


def _to_big(source: Type, to: Type) -> Kernel:
    def fails(result: pl.Expr, value: pl.Expr) -> pl.Expr:
        text = cast(value, source, Atom.CHARARRAY)
        lost = result.is_null() if source is Atom.CHARARRAY else result.is_null() & (text != "")
        return pl.when(lost).then(pl.format(f"'{{}}' is not a {to}", text.str.head(80)))

    return Kernel(f"({to})", (source,), to, lambda v: cast(v, source, to), fails, per_row=True)
