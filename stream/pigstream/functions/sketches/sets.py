"""Sets as bytearrays, in DataSketches' compact theta format."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions.aggregates import only_field
from pigstream.functions.merging import merging
from pigstream.functions.nested import by_column, pack
from pigstream.functions.signatures import fits, mismatch
from pigstream.functions.sketches import distinct
from pigstream.functions.sketches.arguments import item_type, size_of
from pigstream.functions.sketches.distinct import EVERY_HASH, HASHES, SIZE
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel, Measure
from pigstream.model.types import Atom, BagOf, Member, TupleOf, Type, form

_VERSION = b"\x03"
_HEADER = bytes.fromhex("03030300001acc93")
"""Three words of preamble, version 3, compact, ordered, and the hash of the default seed."""
_EMPTY = bytes.fromhex("01030300001ecc93")
_NOT_A_SKETCH = "{} was given a bytearray that is not a sketch; make one with SKETCH(bag.field)"


def _read(data: bytes | None) -> Any:
    """The library's sketch, or None."""
    from datasketches import compact_theta_sketch

    if data is None or data[1:2] != _VERSION:
        return None
    try:
        sketch = compact_theta_sketch.deserialize(data)
    except (ValueError, IndexError, RuntimeError):
        return None
    return sketch if 0 < sketch.theta64 <= EVERY_HASH else None


def _written(hashes: pl.Expr, theta: pl.Expr, size: int) -> pl.Expr:
    def write(rows: pl.Series) -> pl.Series:
        lists, thetas = rows.struct.unnest().get_columns()
        flat = lists.explode(empty_as_null=False, keep_nulls=False).to_numpy().astype("<i8")
        sketches, start = [], 0
        for length, theta in zip(lists.list.len().fill_null(0), thetas, strict=True):
            own, start = flat[start : start + length], start + length
            kept = own[: own.searchsorted(theta)]
            words = np.array([len(kept), theta], "<i8").tobytes() + kept.tobytes()
            sketches.append(_HEADER + words if length or theta < EVERY_HASH else _EMPTY)
        return pl.Series(sketches, dtype=pl.Binary)

    theta = pl.min_horizontal(hashes.list.get(size, null_on_oob=True), theta, EVERY_HASH)
    return by_column(pack([hashes, theta]), write, pl.Binary())


def _sketch(call: Call) -> Aggregate:
    type, size = item_type("SKETCH", call.types), size_of("SKETCH", call, SIZE)

    def finish(hashes: pl.Expr) -> pl.Expr:
        return _written(hashes, pl.lit(EVERY_HASH), size)

    return Aggregate(f"SKETCH[{size}]", None, Atom.BYTES, (distinct.of_values(type, size),), finish)


def _each(function: Callable[..., Any], result: pl.DataType, *values: pl.Expr) -> pl.Expr:
    """Null unless each value is a sketch."""

    def convert(rows: pl.Series) -> pl.Series:
        read = (list(map(_read, row)) for row in rows.struct.unnest().iter_rows())
        return pl.Series([None if None in row else function(*row) for row in read], dtype=result)

    return by_column(pack(values), convert, result)


def _is_broken(value: pl.Expr) -> pl.Expr:
    return value.is_not_null() & _each(lambda _: True, pl.Boolean(), value).is_null()


_THETA = Measure(lambda value: _each(lambda s: s.theta64, pl.Int64(), value), pl.Expr.min)
_BROKEN = Aggregate(
    "not a sketch",
    Atom.BYTES,
    Atom.CHARARRAY,
    (Measure(lambda value: _is_broken(value).cast(pl.Int64), pl.Expr.sum, retracts=True),),
    lambda count: pl.when(count > 0).then(pl.lit(_NOT_A_SKETCH.format("SKETCH_UNION"))),
)


@cache
def _of_sketches(size: int) -> Measure:
    def hashes(sketch: Any) -> pl.Series:
        data = sketch.serialize()
        words = np.frombuffer(data, "<i8", offset=len(data) - 8 * sketch.num_retained)
        return pl.Series(np.sort(words)[: size + 1])

    return Measure(
        lambda value: _each(hashes, HASHES, value),
        merging(lambda groups: distinct.smallest(groups, size), HASHES),
    )


def _union(call: Call) -> Aggregate | Kernel:
    name = "SKETCH_UNION"
    size = size_of(name, call, SIZE)
    if len(call.types) == 1 and isinstance(call.types[0], BagOf):
        if not fits(only_field(name, call.types), Atom.BYTES):
            raise mismatch(name, call.types, "a bag of sketches, or two or more sketches")
        return Aggregate(
            f"{name}[{size}]",
            Atom.BYTES,
            Atom.BYTES,
            (_of_sketches(size), _THETA),
            lambda hashes, theta: _written(hashes, theta, size),
            fails=_BROKEN,
        )

    def unite(*sketches: Any) -> Any:
        from datasketches import theta_union

        return _result_of(theta_union(size.bit_length() - 1), sketches)

    return _operation(name, unite)(call)


def _intersect(*sketches: Any) -> Any:
    from datasketches import theta_intersection

    return _result_of(theta_intersection(), sketches)


def _subtract(*sketches: Any) -> Any:
    from datasketches import theta_a_not_b

    return reduce(theta_a_not_b().compute, sketches)


def _result_of(operation: Any, sketches: tuple[Any, ...]) -> Any:
    for sketch in sketches:
        operation.update(sketch)
    return operation.get_result()


def _operation(name: str, compute: Callable[..., Any]) -> Builtin:
    def serialised(*sketches: Any) -> Any:
        try:
            return compute(*sketches).serialize()
        except (ValueError, RuntimeError):  # its hashes are damaged
            return None

    def build(*values: pl.Expr) -> pl.Expr:
        # The side of an outer join that found nothing is the empty set.
        return _each(serialised, pl.Binary(), *(value.fill_null(_EMPTY) for value in values))

    def fails(result: pl.Expr, *_: pl.Expr) -> pl.Expr:
        return pl.when(result.is_null()).then(pl.lit(_NOT_A_SKETCH.format(name)))

    def choose(call: Call) -> Kernel:
        if len(call.types) < 2 or not all(fits(type, Atom.BYTES) for type in call.types):
            raise mismatch(name, call.types, "two or more sketches")
        parameters = (Atom.BYTES,) * len(call.types)
        return Kernel(name, parameters, Atom.BYTES, build, fails, per_row=True)

    return choose


def reading(name: str, result: Type, read: Callable[[Any], Any]) -> Builtin:
    def build(value: pl.Expr) -> pl.Expr:
        return _each(read, form(result), value)

    def fails(result: pl.Expr, value: pl.Expr) -> pl.Expr:
        reason = pl.lit(_NOT_A_SKETCH.format(name))
        return pl.when(result.is_null(), value.is_not_null()).then(reason)

    def choose(call: Call) -> Kernel:
        if len(call.types) != 1 or not fits(call.types[0], Atom.BYTES):
            raise mismatch(name, call.types, "a sketch, such as SKETCH(bag.field)")
        return Kernel(name, (Atom.BYTES,), result, build, fails, per_row=True)

    return choose


def _whole(count: float) -> int:
    return min(round(count), EVERY_HASH)


def _bounds(sketch: Any) -> dict[str, int]:
    return {"0": _whole(sketch.get_lower_bound(2)), "1": _whole(sketch.get_upper_bound(2))}


BUILTINS: dict[str, Builtin] = {
    "SKETCH": _sketch,
    "SKETCH_BOUNDS": reading(
        "SKETCH_BOUNDS", TupleOf((Member("lower", Atom.LONG), Member("upper", Atom.LONG))), _bounds
    ),
    "SKETCH_DIFFERENCE": _operation("SKETCH_DIFFERENCE", _subtract),
    "SKETCH_ESTIMATE": reading("SKETCH_ESTIMATE", Atom.LONG, lambda s: _whole(s.get_estimate())),
    "SKETCH_INTERSECT": _operation("SKETCH_INTERSECT", _intersect),
    "SKETCH_UNION": _union,
}
