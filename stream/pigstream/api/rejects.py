"""A running or stopped job's rejected rows: reading, exporting, copying and clearing them."""

import base64
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from pigstate import notes
from pigstate.errors import Fenced, MovedOn
from pigstate.journal import Journal
from pigstate.store import Store
from pigstream.api.scripts import StrPath
from pigstream.api.state import check_free
from pigstream.api.stored import open_store, state_of
from pigstream.model.connectors import JobId
from pigstream.model.endpoints import Endpoints
from pigstream.runtime import rejected
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.rejected import NUMBER, Rejected
from pigstream.runtime.stores import stores_at

_MOST_REASONS = 1000  # counted apart, since a reason may quote its row
OTHER_REASONS = "other reasons"


class Selection:
    """The oldest rejects that a job had when this was made. Later ones are never among them."""

    def __init__(self, job: str, state: str, store: Store, limit: int | None) -> None:
        self.job, self._state, self._store = job, state, store
        self.instance = Journal(store).instance
        # Notes first: the owner deletes one only after the commit that drops its rows.
        cleared = notes.find(store, rejected.cleared(self.instance)).values()
        blobs = rejected.stored(Journal(store))
        self._after = max([blobs[0].first - 1 if blobs else 0, *cleared])
        self._last = max(self._after, blobs[-1].last if blobs else 0)
        if limit is not None:
            self._last = min(self._last, self._after + limit)

    def __len__(self) -> int:
        return self._last - self._after

    def frames(self, after: int = 0) -> Iterator[pl.DataFrame]:
        """A blob at a time, in order of number. The job may pack its blobs meanwhile."""
        after = max(after, self._after)
        while True:
            journal = Journal(self._store)
            blobs = [
                b for b in rejected.stored(journal) if b.last > after and b.first <= self._last
            ]
            with suppress(MovedOn):
                for frame in journal.load_all(blobs):
                    frame = frame.filter(pl.col(NUMBER).is_between(after + 1, self._last))
                    if frame.height:
                        after = frame[NUMBER][-1]
                        yield frame
                return

    def rows(self) -> Iterator[dict[str, Any]]:
        for frame in self.frames():
            yield from frame.iter_rows(named=True)

    def summary(self) -> list[dict[str, Any]]:
        """How many there are of each line and reason, the most first."""
        counts: Counter[tuple[int, str]] = Counter()
        for frame in self.frames():
            groups = frame.group_by("line", "reason", maintain_order=True).len()
            for line, reason, count in groups.sort("len", descending=True).iter_rows():
                known = (line, reason) in counts or len(counts) < _MOST_REASONS
                counts[line, reason if known else OTHER_REASONS] += count
        return [
            {"count": n, "line": line, "reason": why} for (line, why), n in counts.most_common()
        ]

    def export(self, file: Path) -> None:
        """As JSON lines. The file appears whole or not at all, and is on disk when this returns."""
        check_free(file)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".pigstream-") as folder:
            with (partial := Path(folder, "export")).open("w") as lines:
                lines.writelines(f"{as_json(row)}\n" for row in self.rows())
                lines.flush()
                os.fsync(lines.fileno())
            check_free(file)
            partial.rename(file)
        parent = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(parent)
        finally:
            os.close(parent)

    def copy_to(self, topic: str, endpoints: Endpoints) -> int:
        """Returns how many were not in the topic yet."""
        from pigstream.connectors.kafka.rejects import copy

        def count() -> int:
            return _ever_rejected(Journal(self._store))

        return copy(endpoints, topic, JobId(self.job, self.instance), count, self.frames)

    def clear(self) -> None:
        if not len(self):
            return
        with closing(stores_at(self._state).open(self.job, create=True)) as store:
            notes.leave(store, rejected.cleared(self.instance), self._last)
            with suppress(Fenced):  # a job that starts now finds the note itself
                _heed_if_stopped(Journal(store))


def _ever_rejected(journal: Journal) -> int:
    return msgspec.convert(journal.progress, Checkpoint).totals.get("rejected", 0)


def _heed_if_stopped(journal: Journal) -> None:
    """Free the space now, but only if that is certain to depose nobody."""
    pulse = msgspec.convert(journal.progress, Checkpoint).pulse
    if pulse and pulse.certainly_stopped() and journal.take_over_if_settled():
        owned = Rejected(journal, _ever_rejected(journal))
        owned.heed_notes()
        journal.commit(journal.progress)
        owned.committed()
        journal.delete_garbage()


@contextmanager
def select(
    job: str, state: StrPath | None = None, config: Path | None = None, limit: int | None = None
) -> Iterator[Selection]:
    with open_store(job, state, config) as store:
        yield Selection(job, state_of(state, config), store, limit)


def rejects(
    job: str, state: StrPath | None = None, config: Path | None = None
) -> Iterator[dict[str, Any]]:
    """All of them, as of the job's last commit."""
    with select(job, state, config) as selection:
        yield from selection.rows()


def as_json(row: dict[str, Any]) -> str:
    data = row["data"] or b""
    shown = {"data": data.decode(errors="replace"), "base64": base64.b64encode(data).decode()}
    return json.dumps(row | shown)
