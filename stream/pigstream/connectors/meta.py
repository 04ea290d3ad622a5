"""`meta=`: fields that say where a record was, and what came with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pigstream.functions.casts import times
from pigstream.model.connectors import OFFSET, TIME, Wanted
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.types import Atom, MapOf, Member, Type, form, is_ragged

HEADERS_TYPE = MapOf(Atom.BYTES)
_TYPES: dict[str, Type] = {
    "topic": Atom.CHARARRAY,
    "key": Atom.BYTES,
    "partition": Atom.INT,
    "offset": Atom.LONG,
    "timestamp": Atom.DATETIME,
    "headers": HEADERS_TYPE,
}


@dataclass(frozen=True)
class Meta:
    fields: Sequence[Member] = ()
    topic: str = ""
    """The one that files stand in for."""
    held: Sequence[Member] = ()
    """Those that such files hold, as fields after the script's own."""

    def in_files(self, field: Wanted, columns: Sequence[str]) -> pl.Expr:
        """What stands in for a field that the files do not hold."""
        value = pl.lit(None)
        match field.name:
            case "topic":
                value = pl.lit(self.topic)
            case "partition":
                value = pl.lit(0)
            case "offset" if OFFSET in columns:
                value = pl.col(OFFSET) - 1
            case "timestamp" if TIME in columns:
                value = times.in_zone(pl.col(TIME))
            case "headers":
                value = pl.lit([], form(field.type))
        return value.cast(form(field.type)).alias(field.column)


def members_named(names: str, schema: Sequence[Member]) -> list[Member]:
    listed = [name.strip() for name in names.split(",")] if names.strip() else []
    if listed and is_ragged(schema):
        raise ScriptError("meta= adds fields after those of AS", "name the record's fields with AS")
    for i, name in enumerate(listed):
        if name not in _TYPES:
            raise ScriptError(f"meta= has no {name!r}", suggest(name, _TYPES))
        if name in (*listed[:i], *(member.name for member in schema)):
            raise ScriptError(f"meta= would add a second field called {name}", "rename it in AS")
    return [Member(name, _TYPES[name]) for name in listed]
