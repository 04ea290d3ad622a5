"""The order in which Java's HashMap gives its entries, which is how Pig prints a map."""

import numpy as np
import numpy.typing as npt
import polars as pl

from pigstream.functions.nested import by_column, regrouped
from pigstream.model.types import MapOf, form


def in_java_order(value: pl.Expr, type: MapOf) -> pl.Expr:
    """By bucket of the hash table, and in a bucket as they were put."""
    return by_column(value, _reordered, form(type))


def _reordered(maps: pl.Series) -> pl.Series:
    sizes = maps.list.len().fill_null(0).to_numpy().astype(np.int64)
    if not (sizes > 1).any():
        return maps
    entries = maps.explode(empty_as_null=False, keep_nulls=False)
    keys = entries.struct[0].fill_null("")
    distinct = keys.unique()
    hashes = keys.replace_strict(distinct, pl.Series(java_hashes(distinct))).to_numpy()
    # A table starts with 16 buckets, and doubles when it is over three quarters full.
    buckets = 2 ** np.ceil(np.log2(np.maximum(sizes / 0.75, 16))).astype(np.int64)
    owners = np.repeat(np.arange(len(maps)), sizes)
    places = (hashes ^ (hashes >> 16)) & (buckets - 1)[owners]
    order = np.argsort(owners << 32 | places, kind="stable")
    return regrouped(entries.gather(order), sizes, maps.is_not_null().to_numpy())


def java_hashes(texts: pl.Series) -> npt.NDArray[np.uint32]:
    """String.hashCode: the sum of each UTF-16 unit times a power of 31."""
    encoded = [text.encode("utf-16-le") for text in texts.to_list()]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded)) // 2
    ends, units = np.cumsum(lengths), np.frombuffer(b"".join(encoded), "<u2")
    exponents = np.repeat(ends, lengths) - np.arange(1, len(units) + 1)
    terms = units * np.power(np.uint32(31), exponents.astype(np.uint32))
    sums = np.concatenate([np.zeros(1, np.uint32), np.cumsum(terms, dtype=np.uint32)])
    hashes: npt.NDArray[np.uint32] = sums[ends] - sums[ends - lengths]
    return hashes
