"""A bad row that stays in a range or table fails at each reading, and is rejected at the first."""

import numpy as np
import polars as pl

from pigstate import BATCH, FOREVER, batches
from pigstate.batches import Ints
from pigstate.hashing import HASH, hash_keys, with_hashes
from pigstate.journal import Journal
from pigstate.window import Window
from pigstream.model.connectors import ERROR
from pigstream.operators.scope import Scope
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk
from pigstream.topology.rejects import Rejects

_COLUMNS = pl.Schema({"step": pl.String(), **dict.fromkeys(HASH, pl.UInt64())})


class Standing(Rejects):
    """It stores the hashes of the rows that failed each step's last reading."""

    def __init__(self, tolerated: float, journal: Journal) -> None:
        super().__init__(tolerated)
        self._log = Window(journal, "standing", _COLUMNS)
        self._span: dict[str, tuple[Ints, pl.DataFrame]] = {}  # each step's batches and failures

    def sift(
        self, node: n.Node, rows: pl.DataFrame, scope: Scope, origin: pl.Expr | None = None
    ) -> pl.DataFrame:
        changes = scope.columns and scope.members is None  # each of which comes only once
        if node.cadence is n.Cadence.LIVE or changes:
            return super().sift(node, rows, scope, origin)
        step = f"{type(node).__name__} {node.origin.alias}"
        if step not in self._span:
            earlier = self._log.read().filter(step=step)
            if scope.members is None:  # a side table, which each run reads again as of one batch
                first = pl.select(scope.batch).item()
                self._span[step] = np.array([first]), batches.tagged(earlier, first - 1)
            else:
                self._span[step] = batches.numbers(scope.members), earlier
        quiet = Rejects(1)
        quiet.sift(node, rows, scope, origin)
        if (bad := quiet.take()) is None:
            return super().sift(node, rows, scope, origin)
        hashes = hash_keys(bad.select("reason", "data"))
        failures = with_hashes(bad.select(BATCH, step=pl.lit(step)), hashes)
        due, earlier = self._span[step]
        self._span[step] = due, pl.concat([earlier, failures])
        known = np.zeros(rows.height, bool)
        known[rows[ERROR].is_not_null()] = _known(node, *self._span[step])[-bad.height :]
        return super().sift(node, rows.filter(~known), scope, origin)

    def take(self) -> pl.DataFrame | None:
        """At a span's end."""
        lasts = [rows.filter(pl.col(BATCH) == due[-1]) for due, rows in self._span.values()]
        if self._span and (self._log.rows() or any(map(len, lasts))):
            others = self._log.read().filter(~pl.col("step").is_in(list(self._span)))
            self._log.replace(pl.concat([others, *lasts]))
        self._span = {}
        return super().take()


def _known(node: n.Node, due: Ints, failures: pl.DataFrame) -> pl.Series:
    """Whether each failure is one that the reading before it had, and may still have."""
    sources = (source for source in walk([node]) if isinstance(source, n.Range | n.Latest))
    stay = max((s.length if isinstance(s, n.Range) else FOREVER for s in sources), default=FOREVER)
    failures = failures.with_columns(turn=pl.int_range(pl.len()).over(BATCH, *HASH))
    earlier = batches.numbers(failures)
    following = np.r_[due, FOREVER * 2][np.searchsorted(due, earlier, "right")]
    carried = batches.tagged(failures, following).filter(following - earlier < stay)
    on = [BATCH, *HASH, "turn"]
    marked = carried.select(*on, known=True)
    return failures.join(marked, on, "left", maintain_order="left")["known"].is_not_null()
