"""Finding batches, and other runs of rows, in frames and arrays."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pigstate import BATCH

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def numbers(frame: pl.DataFrame) -> Ints:
    """The batch of each row."""
    return frame[BATCH].to_numpy()


def order(batches: Ints) -> Ints | None:
    """The stable order that sorts these batch numbers, or None if they are sorted."""
    if (batches[1:] >= batches[:-1]).all():
        return None
    offsets = batches - batches.min()
    narrow = offsets.astype(np.min_scalar_type(offsets.max()))  # radix sort, up to 16 bits
    return np.argsort(narrow, kind="stable")


def in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame by batch, keeping the order within each."""
    rows = order(numbers(frame))
    return frame if rows is None else frame[rows]


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values starts."""
    return np.flatnonzero(firsts(values))


def firsts(*columns: Ints) -> Flags:
    """Whether each row differs from the one before it."""
    differs = np.ones(len(columns[0]), bool)
    differs[1:] = any_of(values[1:] != values[:-1] for values in columns)
    return differs


def distinct(values: Ints) -> Ints:
    """In order. NumPy's `unique` hashes them first, which takes several times as long."""
    values = np.sort(values)
    return values[firsts(values)]


def stable_order(slots: Ints) -> Ints:
    """Of numbers below 2**31. NumPy sorts values several times as fast as it finds their order."""
    return np.sort(slots.astype(np.int64) << 32 | np.arange(len(slots))) & 0xFFFFFFFF


def inverse(order: Ints) -> Ints:
    """Where each row went."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def spread(starts: Ints, sizes: Ints) -> Ints:
    """`sizes[0]` numbers from `starts[0]`, then `sizes[1]` from `starts[1]`, and so on."""
    shifts: Ints = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))


def tagged(frame: pl.DataFrame, batches: Ints | int) -> pl.DataFrame:
    """The frame with these as its rows' batches."""
    values = np.full(frame.height, batches) if isinstance(batches, int) else batches
    return frame.with_columns(pl.Series(BATCH, values, pl.Int64))


def split(frame: pl.DataFrame, last: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A frame in batch order: its rows up to this batch, and the rest."""
    count = int(np.searchsorted(numbers(frame), last, "right"))
    return frame.head(count), frame.slice(count)


def seen_in(span: Ints, batches: Ints) -> Ints:
    """For each batch, the first of the span that is not before it."""
    return span[np.searchsorted(span, batches)]


def any_of(flags: Iterable[Flags]) -> Flags:
    return reduce(np.logical_or, flags)
