"""datafu.pig.util."""

import polars as pl

from pigstream.functions.bags import shared_type
from pigstream.functions.casts import common_type
from pigstream.functions.constructors import options
from pigstream.functions.signatures import fixed, mismatch
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, Ragged, Type, settled


def _coalesce(call: Call) -> Kernel:
    is_lazy = options(
        "Coalesce", call, lambda way="strict": ("strict", "lazy").index(way), "'lazy'"
    )
    type: Type | None = Atom.NULL
    for given in call.types:
        type = type and common_type(type, given)
    is_alike = len({str(t) for t in call.types if t is not Atom.NULL}) == 1
    if not call.types or not isinstance(type, Atom) or not (is_lazy or is_alike):
        takes = "values of one simple type, or with Coalesce('lazy') numbers of any"
        raise mismatch("Coalesce", call.types, takes)
    type = settled(type)
    return Kernel("Coalesce", (type,) * len(call.types), type, pl.coalesce, label="item")


def _in(call: Call) -> Kernel:
    """As with Java's `equals`, values of unlike types differ."""
    if len(call.types) < 2 or any(isinstance(type, Ragged) for type in call.types):
        raise mismatch("InUDF", call.types, "a value, and the values to look for it among")

    def build(value: pl.Expr, *choices: pl.Expr) -> pl.Expr:
        return value.is_not_null() & pl.any_horizontal(map(value.eq_missing, choices))

    return Kernel("InUDF", (shared_type(call.types),) * len(call.types), Atom.BOOLEAN, build)


BUILTINS: dict[str, Builtin] = {
    "BoolToInt": fixed(
        "BoolToInt", [Atom.BOOLEAN], Atom.INT, lambda truth: truth.fill_null(False).cast(pl.Int32)
    ),
    "Coalesce": _coalesce,
    "InUDF": _in,
    "IntToBool": fixed("IntToBool", [Atom.INT], Atom.BOOLEAN, lambda n: n.fill_null(0) != 0),
}
