"""Rows that are added a few at a time and fetched by number, at a cost set by those few."""

import numpy as np
import polars as pl

from pigstate import batches
from pigstate.batches import Ints

_RATIO = 8  # each layer is this many times the next, so there are few


class Pile:
    """Polars copies a whole column to gather from it, if it is nested and in several chunks."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._layers = [_own(rows)]

    def append(self, rows: pl.DataFrame) -> None:
        if not rows.height:
            return
        merged = [_own(rows.select(self._layers[0].columns))]
        while self._layers and self._layers[-1].height < _RATIO * sum(map(len, merged)):
            merged.insert(0, self._layers.pop())
        self._layers.append(pl.concat(merged, rechunk=True))

    def take(self, numbers: Ints, columns: list[str] | None = None) -> pl.DataFrame:
        frames = [layer[columns] for layer in self._layers] if columns else self._layers
        starts = np.cumsum([0, *map(len, frames)])
        if not len(numbers) or numbers.max() < starts[1]:
            return frames[0].gather(numbers)
        layers = np.searchsorted(starts, numbers, "right") - 1
        pieces = (layer.gather(numbers[layers == i] - starts[i]) for i, layer in enumerate(frames))
        rows, order = pl.concat(pieces, rechunk=True), batches.order(layers)
        return rows if order is None else rows.gather(batches.inverse(order))


def _own(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy that does not keep alive the buffers that its long strings were picked from."""
    if all(dtype.is_numeric() for dtype in frame.dtypes):
        return frame.rechunk()
    return pl.read_ipc(frame.write_ipc(None).getvalue()).rechunk()
