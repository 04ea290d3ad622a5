"""The hash that DataSketches gives a value. Stored sketches depend on it never changing."""

import numpy as np
import polars as pl

from pigstream.functions.keys import key
from pigstream.functions.nested import by_column, unless_null, unpack
from pigstream.model.types import Atom, TupleOf, Type

_SEED = 9001


def hashed(value: pl.Expr, type: Type) -> pl.Expr:
    """A long that is not negative, or null for null."""
    return by_column(_identity(value, type), _murmur, pl.Int64())


def _identity(value: pl.Expr, type: Type) -> pl.Expr:
    """A long, text or bytes."""
    match type:
        case Atom.BOOLEAN | Atom.INT:
            return value.cast(pl.Int64)
        case Atom.FLOAT | Atom.DOUBLE:
            one_zero = pl.when(value == 0).then(0.0).otherwise(value.cast(pl.Float64))
            return one_zero.fill_nan(float("nan")).reinterpret(dtype=pl.Int64)
        case Atom.VARIANT | Atom.BIGINTEGER | Atom.BIGDECIMAL:
            return value.struct.field("text")
        case TupleOf(members):
            parts = zip(unpack(value, members), members, strict=True)
            hashes = (hashed(part, member.type).fill_null(-1) for part, member in parts)
            return unless_null(value, pl.concat_str(hashes, separator=","))
    return key(value, type)


def _murmur(values: pl.Series) -> pl.Series:
    from polars_hash import NonCryptographicHashingNameSpace

    data = values
    if values.dtype == pl.Int64:
        octets = values.fill_null(0).to_numpy().astype("<i8").view(np.uint8).reshape(-1, 8)
        data = pl.Series(octets).cast(pl.List(pl.UInt8)).cast(pl.Binary)
    digest = NonCryptographicHashingNameSpace(pl.col("data")).murmur128(seed=_SEED)
    top_63 = (digest.cast(pl.UInt64, wrap_numerical=True) // 2).cast(pl.Int64)
    rows = pl.DataFrame({"data": data, "present": values.is_not_null()})
    return rows.select(pl.when("present").then(top_63)).to_series()
