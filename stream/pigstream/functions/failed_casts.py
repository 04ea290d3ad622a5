"""A cast that fails gives null, as in Pig. This counts them, so that a run can say so."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pigstream.functions.casts.printing import to_text
from pigstream.model.errors import Place
from pigstream.model.functions import Watch
from pigstream.model.types import Type, form


@dataclass(frozen=True, order=True)
class FailedCast:
    file: str
    line: int
    alias: str
    field: str
    type: str


class FailedCasts:
    def __init__(self) -> None:
        self._lock = threading.Lock()  # Polars calls from several threads
        self._counts: dict[FailedCast, tuple[int, str]] = {}

    def watch(self, alias: str, place: Place) -> Watch:
        def watched(field: str, before: pl.Expr, source: Type, after: pl.Expr, to: Type) -> pl.Expr:
            def count(pair: Sequence[pl.Series]) -> pl.Series:
                old, new = pair
                if (lost := new.null_count() - old.null_count()) > 0:
                    failed = old.filter(new.is_null()).to_frame()
                    sample = failed.select(to_text(pl.first(), source).str.head(60).min()).item()
                    self.add(
                        {FailedCast(place.file, place.line, alias, field, str(to)): (lost, sample)}
                    )
                return new

            return pl.map_batches([before, after], count, form(to), is_elementwise=True)

        return watched

    def add(self, counts: dict[FailedCast, tuple[int, str]]) -> None:
        with self._lock:
            for cast, (count, sample) in counts.items():
                earlier, other = self._counts.get(cast, (0, sample))
                self._counts[cast] = earlier + count, min(sample, other)

    def take(self) -> dict[FailedCast, tuple[int, str]]:
        """Each cast's count and a value that it failed on."""
        with self._lock:
            counts, self._counts = self._counts, {}
        return counts

    def lines(self) -> list[str]:
        return [
            f"{c.file}:{c.line}: in {c.alias}, {count:,} value(s) of {c.field} are not {c.type} "
            f"and became null, such as {sample!r}"
            for c, (count, sample) in sorted(self.take().items())
        ]
