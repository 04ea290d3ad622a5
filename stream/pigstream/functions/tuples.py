"""The built-ins that take a whole row: ARITY, PluckTuple and the dimensions of a cube."""

from collections.abc import Callable, Iterable
from itertools import product

import polars as pl

from pigstream.functions.casts import cast
from pigstream.functions.nested import pack, pack_item
from pigstream.functions.regex import translate
from pigstream.functions.signatures import mismatch
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import UNTYPED, Atom, BagOf, Member, Ragged, TupleOf, form, settled

MOST_CUBE_DIMENSIONS = 10


def _members(name: str, call: Call) -> list[Member]:
    if not call.types or any(isinstance(type, Ragged) for type in call.types):
        raise mismatch(name, call.types, "one or more fields of a relation that has a schema")
    return [Member(n, settled(t)) for n, t in zip(call.names, call.types, strict=True)]


def _arity(call: Call) -> Kernel:
    types = tuple(map(settled, call.types))

    def build(*values: pl.Expr) -> pl.Expr:
        rows = [v for v, type in zip(values, types, strict=True) if isinstance(type, Ragged)]
        return sum((row.list.len() for row in rows), pl.lit(len(types) - len(rows))).cast(pl.Int32)

    return Kernel("ARITY", types, Atom.INT, build)


def _pluck(call: Call) -> Kernel:
    if len(call.options) not in (1, 2):
        raise ScriptError("PluckTuple needs a prefix", "write DEFINE pluck PluckTuple('a::');")
    members, prefix = _members("PluckTuple", call), call.options[0]
    pattern, wanted = translate(prefix), (*call.options, "true")[1].lower() == "true"

    def is_named(name: str) -> bool:
        return name.startswith(prefix) or pattern.match(name, entire=True) is not None

    kept = [i for i, member in enumerate(members) if is_named(member.name or "") == wanted]
    if not kept:
        raise ScriptError(f"PluckTuple({prefix!r}) keeps no field")
    return Kernel(
        "PluckTuple",
        tuple(member.type for member in members),
        TupleOf(tuple(members[i] for i in kept)),
        lambda *values: pack([values[i] for i in kept]),
        label="plucked",
    )


def _cube(count: int) -> Iterable[tuple[bool, ...]]:
    if count > MOST_CUBE_DIMENSIONS:
        raise ScriptError(
            f"a cube may have {MOST_CUBE_DIMENSIONS} dimensions, and this has {count}"
        )
    return product([True, False], repeat=count)


def _rollup(count: int) -> Iterable[tuple[bool, ...]]:
    return (tuple(i < kept for i in range(count)) for kept in range(count, -1, -1))


def _dimensions(name: str, choices: Callable[[int], Iterable[tuple[bool, ...]]]) -> Builtin:
    """`choices` says, for each tuple of the result, which of the dimensions it keeps."""

    def choose(call: Call) -> Kernel:
        members = _members(name, call)
        rows, marker = list(choices(len(members))), next(iter(call.options), None)
        # Pig puts text in any dimension, whatever its type.
        types = tuple(
            m.type if m.type in (Atom.CHARARRAY, *UNTYPED) else Atom.VARIANT for m in members
        )

        def text(value: str | None, position: int) -> pl.Expr:
            type = types[position]
            if type is Atom.VARIANT:
                return cast(pl.lit(value, pl.String), Atom.CHARARRAY, type)
            return pl.lit(value, pl.String).cast(form(type))

        def build(*values: pl.Expr) -> pl.Expr:
            known = [pl.coalesce(value, text("unknown", i)) for i, value in enumerate(values)]
            return pl.list(
                [
                    pack_item([known[i] if kept else text(marker, i) for i, kept in enumerate(row)])
                    for row in rows
                ]
            )

        result = BagOf(tuple(Member(m.name, t) for m, t in zip(members, types, strict=True)))
        return Kernel(name, types, result, build, label="dimensions")

    return choose


BUILTINS: dict[str, Builtin] = {
    "ARITY": _arity,
    "CubeDimensions": _dimensions("CubeDimensions", _cube),
    "PluckTuple": _pluck,
    "RollupDimensions": _dimensions("RollupDimensions", _rollup),
}
