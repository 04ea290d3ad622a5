"""`SET batch.rows`: rows are cut into batches in the order they are read."""

from dataclasses import dataclass

import numpy as np

from pigstate.batches import Ints


@dataclass
class Cutter:
    """One is shared by all of a job's lanes."""

    size: int
    batch: int
    """The one being filled."""
    rows: int = 0
    """How many it has."""

    def close_before(self, batch: int | None) -> None:
        if batch is not None and batch > self.batch:
            self.batch, self.rows = batch, 0

    def take(self, count: int) -> Ints:
        """The batches of the next rows."""
        batches = self.batch + np.arange(self.rows, self.rows + count) // self.size
        filled, self.rows = divmod(self.rows + count, self.size)
        self.batch += filled
        return batches
