"""Input for the structures that work a span of batches at a time."""

import numpy as np
import polars as pl

from pigstate.hashing import hash_keys, with_hashes


def hashed(rows, columns):
    """Each row is a batch and then the columns, one of which is `key`."""
    frame = pl.DataFrame(rows, {"batch": pl.Int64, **columns}, orient="row")
    return with_hashes(frame, hash_keys(frame.select("key")))


def spans(rng, first, end):
    """Of many lengths, with some batches left out."""
    while first < end:
        length = rng.choice([1, 1, 2, 5, 20, 70])
        yield np.array(
            [b for b in range(first, first + length - 1) if rng.random() < 0.7]
            + [first + length - 1]
        )
        first += length
