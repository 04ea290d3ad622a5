"""128-bit key hashes that are the same in every process and every release."""

import numpy as np
import polars as pl
import polars_hash
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
"""One row of (low, high) halves for each key."""


HASH = ("hash.low", "hash.high")
"""The columns by which a frame's rows are keyed."""


def with_hashes(frame: pl.DataFrame, hashes: Hashes) -> pl.DataFrame:
    return frame.with_columns(pl.Series(name, hashes[:, i]) for i, name in enumerate(HASH))


def hashes_in(frame: pl.DataFrame) -> Hashes:
    return np.stack([frame[name].to_numpy() for name in HASH], axis=1)


def hash_keys(keys: pl.DataFrame) -> Hashes:
    """Keys hash alike if Polars groups them together, given columns of the same types."""
    if keys.width == 1 and keys.dtypes[0] in (pl.Int32, pl.Int64):
        return _scrambled(keys.to_series())
    if keys.width == 1 and isinstance(keys.dtypes[0], pl.String | pl.Binary):
        text = pl.first()
    else:
        text = pl.concat_str(_spell(pl.col(name), dtype) for name, dtype in keys.schema.items())
    whole = keys.select(key=text).select(polars_hash.col("key").nchash.xxh3_128().fill_null(0))
    halves = whole.select(
        low=pl.first().cast(pl.UInt64, wrap_numerical=True),
        high=(pl.first() // pl.lit(1 << 64, pl.UInt128)).cast(pl.UInt64),
    )
    return halves.to_numpy(order="c")


def _scrambled(numbers: pl.Series) -> Hashes:
    """Each step can be undone, so no two numbers collide."""
    bits = numbers.fill_null(0).cast(pl.Int64).to_numpy().view(np.uint64)
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(32)) * np.uint64(odd)
    present = numbers.is_not_null().to_numpy().astype(np.uint64)
    return np.stack([bits ^ bits >> np.uint64(32), present], axis=1)


def _spell(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Text that differs for different values, and shows where it ends."""
    text: pl.Expr
    if isinstance(dtype, pl.Struct):
        parts = (_spell(value.struct.field(f.name), f.dtype) for f in dtype.fields)  # type: ignore[arg-type]
        text = pl.when(value.is_not_null()).then(pl.concat_str(parts))
    elif isinstance(dtype, pl.List):
        text = value.list.eval(_spell(pl.element(), dtype.inner)).list.join("")  # type: ignore[arg-type]
    elif dtype == pl.Binary:
        text = value.bin.encode("hex")
    elif dtype.is_float():
        text = pl.when(value == 0).then(pl.lit("0")).otherwise(value.cast(pl.String))
    else:
        text = value.to_physical().cast(pl.String)
    return pl.concat_str(text.str.len_bytes(), pl.lit(":"), text).fill_null("-")
