"""The commit protocol: write blobs, then move the head to a manifest that names them.

Nothing written counts until the head names it, and only the owner of the newest epoch can move
the head. A blob's name starts with its epoch, so a deposed owner can overwrite nothing.
"""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any, NoReturn

import polars as pl
from msgspec.structs import replace

from pigstate import manifests, records
from pigstate.errors import Fenced, Missing, MovedOn
from pigstate.records import Blob, Head, Manifest
from pigstate.store import Store, in_groups

GRACE_SECONDS = 5.0
"""A dropped blob is kept at least this long, for readers of the commit before."""
SWEEP_SECONDS = 600.0
"""How often an owner looks for blobs that a deposed one has written since."""
UNWRITTEN_BYTES = 8 << 20
"""More than this is written ahead of the commit that names it."""
_FETCHED_BYTES = 16 << 20


class Journal:
    """A job's last commit. It is read-only until `take_over`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._owner = _nonce()
        self._owns = False
        self._serial = itertools.count()
        self._unwritten: dict[str, bytes] = {}
        self._added_bytes = 0  # since blobs were last written
        self._added: dict[str, Blob] = {}
        self._dropped: list[str] = []
        self._chain: manifests.Chain = {}
        self._garbage: list[str] = []  # dropped since the last deletion
        self._old_garbage: list[str] = []  # and before it
        self._deleted_at = self._swept_at = monotonic()
        self._read()

    @property
    def instance(self) -> str:
        return self._head.instance

    @property
    def epoch(self) -> int:
        return self._head.epoch

    @property
    def store(self) -> Store:
        return self._store

    def take_over(self) -> None:
        """Become the only writer, and delete what earlier epochs wrote but never committed."""
        read = self._head.manifest
        while not self._move(replace(self._head, epoch=self.epoch + 1, owner=self._owner)):
            self._read_head()
        self._owns = True
        if self._head.manifest != read:
            self._read_manifests()
        self.sweep()

    def take_over_if_settled(self) -> bool:
        """Only if the commit that was read is the last, and nobody has taken over since it."""
        if self._head.owner and not (self._head.manifest or "").startswith(f"{self.epoch}/"):
            return False
        self._owns = self._move(replace(self._head, epoch=self.epoch + 1, owner=self._owner))
        return self._owns

    def successor(self) -> "Journal":
        """The last commit, for this owner's next epoch. Raises Fenced if there is a newer owner,
        or two copies would take the job from each other for ever."""
        journal = Journal(self._store)
        if journal._head.owner != self._owner:
            raise Fenced
        journal._owner = self._owner  # so a takeover whose outcome is lost still counts as ours
        return journal

    def check_owner(self) -> None:
        if self._store.head() != self._cell:
            raise Fenced

    def series(self) -> list[str]:
        """The names of those that have blobs."""
        return sorted(series for series, blobs in self._series.items() if blobs)

    def blobs(self, series: str) -> list[Blob]:
        """A series' blobs in the order they were added, counting those not committed yet."""
        return list(self._series[series].values())

    def load(self, blob: Blob) -> pl.DataFrame:
        return next(self.load_all([blob]))

    def load_all(self, blobs: Iterable[Blob]) -> Iterator[pl.DataFrame]:
        """As `load` on each, in far fewer calls to the store."""
        return (records.decode_frame(blob, data) for blob, data in self.fetch(blobs))

    def fetch(self, blobs: Iterable[Blob]) -> Iterator[tuple[Blob, bytes]]:
        """Each with its stored bytes."""
        for group in in_groups(blobs, lambda blob: blob.size, _FETCHED_BYTES):
            try:
                found = self._store.get([b.name for b in group if b.name not in self._unwritten])
                for blob in group:
                    if (data := self._unwritten.get(blob.name, found.get(blob.name))) is None:
                        raise Missing(blob.name)
                    yield blob, data
            except Missing as error:
                self._explain(error, group)

    def add(self, series: str, first: int, last: int, frame: pl.DataFrame) -> Blob:
        name, data = self._name(f"{series}/{first}-{last}"), records.encode_frame(frame)
        blob = Blob(name, series, first, last, frame.height, len(data))
        self._unwritten[name] = data
        self._series[series][name] = self._added[name] = blob
        self._added_bytes += len(data)
        if self._added_bytes > UNWRITTEN_BYTES:  # if no commit names them, a sweep finds them
            self._store.put(self._unwritten)
            self._unwritten, self._added_bytes = {}, 0
        return blob

    def drop(self, blob: Blob) -> None:
        del self._series[blob.series][blob.name]
        if self._added.pop(blob.name, None):
            if self._unwritten.pop(blob.name, None) is None:
                self._garbage.append(blob.name)
        else:
            self._dropped.append(blob.name)

    @property
    def changed(self) -> bool:
        return bool(self._added or self._dropped)

    def commit(self, progress: dict[str, Any]) -> None:
        """Make everything added and dropped since the last commit durable, or none of it."""
        kept = manifests.worth_keeping(self._chain)
        replaced = list(self._chain)[len(kept) :]
        change = Manifest([], list(self._added.values()), self._dropped, {})
        added, dropped = manifests.folded([*map(self._chain.__getitem__, replaced), change])
        name, manifest = self._name("manifest"), Manifest(kept, added, dropped, progress)
        self._store.put({**self._unwritten, name: records.encode_record(manifest)})
        if not self._move(replace(self._head, manifest=name)):
            raise Fenced
        self._chain = {earlier: self._chain[earlier] for earlier in kept} | {name: manifest}
        self.progress = progress
        self._garbage += self._dropped + replaced
        self._unwritten, self._added, self._dropped, self._added_bytes = {}, {}, [], 0
        if monotonic() - self._deleted_at >= GRACE_SECONDS:
            self._store.delete(self._old_garbage)
            self._old_garbage, self._garbage, self._deleted_at = self._garbage, [], monotonic()
        if monotonic() - self._swept_at >= SWEEP_SECONDS:
            self.sweep()

    def sweep(self) -> None:
        """Delete the blobs that no commit of this epoch needs. A newer epoch's are not ours."""
        needed = {*self._chain, *self._dropped, *self._garbage, *self._old_garbage}
        needed.update(*self._series.values())
        orphans = (name for name in self._store.names() if name not in needed)
        self._store.delete([name for name in orphans if int(name.split("/")[0]) <= self.epoch])
        self._swept_at = monotonic()

    def delete_garbage(self) -> None:
        """For an owner that is leaving: what it has dropped need not wait for the next run."""
        self._store.delete(self._old_garbage + self._garbage)
        self._old_garbage, self._garbage = [], []

    def _explain(self, error: Missing, wanted: list[Blob]) -> NoReturn:
        """A blob that is gone is damage only if the last commit still names it."""
        if self._owns:
            self.check_owner()
        elif self._store.head() != self._cell:
            newest = Journal(self._store)
            if any(blob.name not in newest._series[blob.series] for blob in wanted):
                raise MovedOn
        raise error

    def _name(self, what: str) -> str:
        return f"{self.epoch}/{next(self._serial)}/{what}"

    def _move(self, head: Head) -> bool:
        cell = records.encode_record(head)
        if not self._store.swap(self._cell, cell):
            return False
        self._cell: bytes | None = cell
        self._head: Head = head
        return True

    def _read(self) -> None:
        while True:
            self._read_head()
            try:
                return self._read_manifests()
            except Missing:
                if self._store.head() == self._cell:  # else its owner deleted what we were reading
                    raise

    def _read_head(self) -> None:
        self._cell = self._store.head()
        if self._cell is None:
            self._head = Head(instance=_nonce(), epoch=0, owner="", manifest=None)
        else:
            self._head = records.decode_record("the head", self._cell, Head)

    def _read_manifests(self) -> None:
        self._chain = manifests.read_chain(self._store, self._head.manifest)
        self.progress = self._chain[self._head.manifest].progress if self._head.manifest else {}
        self._series: dict[str, dict[str, Blob]] = defaultdict(dict)
        for blob in manifests.folded(self._chain.values())[0]:
            self._series[blob.series][blob.name] = blob


def _nonce() -> str:
    return uuid.uuid4().hex
