"""The commit protocol: write blobs, then move the head to a manifest that names them.

Nothing written counts until the head names it, and only the owner of the newest epoch can move
the head. A blob's name starts with its epoch, so a deposed owner can overwrite nothing.
"""

import itertools
import uuid
from collections import defaultdict
from typing import Any

import polars as pl
from msgspec.structs import replace

from pigstate import records
from pigstate.errors import Fenced, StateError
from pigstate.records import Blob, Head, Manifest
from pigstate.store import Store


class Journal:
    """A job's last commit. It is read-only until `take_over`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._serial = itertools.count()
        self._unwritten: dict[str, bytes] = {}
        self._added: list[Blob] = []
        self._dropped: list[str] = []
        self._chain: list[str] = []  # the manifests since the last snapshot
        while True:
            self._read_head()
            try:
                self._read_manifests()
                return
            except StateError:
                if store.head() == self._cell:  # else a running owner swept what we were reading
                    raise

    @property
    def instance(self) -> str:
        return self._head.instance

    def take_over(self) -> None:
        """Become the only writer, and delete what earlier epochs wrote but never committed."""
        read = self._head.manifest
        while not self._move(replace(self._head, epoch=self._head.epoch + 1, owner=_nonce())):
            self._read_head()
        if self._head.manifest != read:
            self._read_manifests()
        named = {*self._chain, *(name for blobs in self._series.values() for name in blobs)}
        self._store.delete(
            name
            for name in self._store.names()
            if name not in named and int(name.partition("/")[0]) < self._head.epoch
        )

    def check_owner(self) -> None:
        if self._store.head() != self._cell:
            raise Fenced

    def blobs(self, series: str) -> list[Blob]:
        """A series' blobs in the order they were added, counting those not committed yet."""
        return list(self._series[series].values())

    def load(self, blob: Blob) -> pl.DataFrame:
        data = self._unwritten.get(blob.name) or self._store.get(blob.name)
        if data is None:
            self.check_owner()
        return records.decode_frame(blob.name, data)

    def add(self, series: str, first: int, last: int, frame: pl.DataFrame) -> Blob:
        blob = Blob(self._name(f"{series}/{first}-{last}"), series, first, last, frame.height)
        self._unwritten[blob.name] = records.encode_frame(frame)
        self._series[series][blob.name] = blob
        self._added.append(blob)
        return blob

    def drop(self, blob: Blob) -> None:
        del self._series[blob.series][blob.name]
        if self._unwritten.pop(blob.name, None):
            self._added.remove(blob)
        else:
            self._dropped.append(blob.name)

    @property
    def changed(self) -> bool:
        return bool(self._added or self._dropped)

    def commit(self, progress: dict[str, Any]) -> None:
        """Make everything added and dropped since the last commit durable, or none of it."""
        garbage = self._dropped
        # A snapshot costs as much as there are blobs, so the more there are the rarer it is.
        if len(self._chain) > 16 + sum(map(len, self._series.values())) // 8:
            held = [blob for blobs in self._series.values() for blob in blobs.values()]
            manifest = Manifest(None, held, [], progress)
            garbage, self._chain = garbage + self._chain, []
        else:
            manifest = Manifest(self._head.manifest, self._added, self._dropped, progress)
        name = self._name("manifest")
        self._store.put({**self._unwritten, name: records.encode_record(manifest)})
        if not self._move(replace(self._head, manifest=name)):
            raise Fenced
        self._chain.append(name)
        self.progress = progress
        self._unwritten, self._added, self._dropped = {}, [], []
        self._store.delete(garbage)

    def _name(self, what: str) -> str:
        return f"{self._head.epoch}/{next(self._serial)}/{what}"

    def _move(self, head: Head) -> bool:
        cell = records.encode_record(head)
        if not self._store.swap(self._cell, cell):
            return False
        self._cell: bytes | None = cell
        self._head: Head = head
        return True

    def _read_head(self) -> None:
        self._cell = self._store.head()
        if self._cell is None:
            self._head = Head(instance=_nonce(), epoch=0, owner="", manifest=None)
        else:
            self._head = records.decode_record("the head", self._cell, Head)

    def _read_manifests(self) -> None:
        newest_first: dict[str, Manifest] = {}
        name = self._head.manifest
        while name is not None:
            newest_first[name] = records.decode_record(name, self._store.get(name), Manifest)
            name = newest_first[name].previous
        self._chain = list(newest_first)
        self.progress = {}
        held: dict[str, Blob] = {}
        for manifest in reversed(newest_first.values()):
            held.update((blob.name, blob) for blob in manifest.added)
            for name in manifest.dropped:
                del held[name]
            self.progress = manifest.progress
        self._series: dict[str, dict[str, Blob]] = defaultdict(dict)
        for blob in held.values():
            self._series[blob.series][blob.name] = blob


def _nonce() -> str:
    return uuid.uuid4().hex
