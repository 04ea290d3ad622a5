"""Finding batches in frames."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pigstate import BATCH

Ints = NDArray[np.int64]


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
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
