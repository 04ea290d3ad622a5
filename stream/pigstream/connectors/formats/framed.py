"""Confluent's framing: a zero byte, the id of the writer's schema in four more, and the body."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

import polars as pl

from pigstream.connectors.formats.names import require_names
from pigstream.connectors.formats.shaped import in_order, rejected
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.connectors.formats.written import written
from pigstream.connectors.schema_registry import Registry
from pigstream.functions.nested import by_column
from pigstream.model.connectors import Wanted
from pigstream.model.types import Member, Schema

HEAD = 5

Decode = Callable[[list[bytes], Sequence[Wanted]], pl.DataFrame]
Serialize = Callable[[pl.Series, bytes], list[bytes]]
"""From a column of tuples, and the head of every record, to the records."""


class Framed(ABC):
    by_name = True
    type: str
    """As the registry calls it."""
    form: str | None = None
    """In which the registry is asked for schemas."""

    def __init__(self, registry: Mapping[str, str], topic: str) -> None:
        self._registry, self._topic = Registry(registry), topic
        self._decoder_for = lru_cache(1000)(self._decoder_of)
        self._register = cache(self._registry.register)

    @abstractmethod
    def decoder(self, id: int, text: str, references: dict[str, str]) -> Decode:
        """For whole records of this schema. Raises ValueError if it cannot be used."""

    @abstractmethod
    def serializer(self, members: Sequence[Member]) -> tuple[str, Serialize]:
        """The text of a schema for these members, and how to write them."""

    def check(self, schema: Sequence[Member]) -> None:
        require_names(schema, f"format={self.type.lower()}")

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        parts = []
        for head, rows, some in grouped(records, itemgetter(slice(HEAD))):
            try:
                decode = self._decoder_for(head)
            except ValueError as error:
                parts.append((rows, rejected([str(error)] * len(rows), wanted)))
            else:
                parts.append((rows, decode(some, wanted)))
        return in_order(parts) if parts else rejected([], wanted)

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        row, members = written(schema, f"format={self.type.lower()}")
        text, serialize = self.serializer(members)

        def records(rows: pl.Series) -> pl.Series:
            if rows.is_empty():
                return pl.Series(dtype=pl.Binary)
            id = self._register(f"{self._topic}-value", self.type, text)
            return pl.Series(serialize(rows, id.to_bytes(HEAD)), dtype=pl.Binary)

        return by_column(row, records, pl.Binary()), NO_ERROR

    @property
    def _subjects(self) -> set[str]:
        return {f"{topic}-value" for topic in re.split(r"\s*,\s*", self._topic.strip())}

    def _decoder_of(self, head: bytes) -> Decode:
        if head[:1] not in (b"", b"\0"):
            raise ValueError(f"the record's magic byte is {head[0]}, not the schema registry's 0")
        if len(head) < HEAD:
            raise ValueError("the record is too short to hold a schema id")
        if (id := int.from_bytes(head)) >= 1 << 31:
            raise ValueError(f"the record's schema id, {id}, is too large to be one")
        schema = self._registry.schema(id, self.form)
        if (type := schema.schema_type or "AVRO") != self.type:
            raise ValueError(f"the record's schema {id} is {type}, not {self.type}")
        try:
            references = self._registry.references(schema, self.form)
            return self.decoder(id, schema.schema_str or "", references)
        except ValueError as error:
            raise ValueError(f"the record's schema {id} cannot be used: {error}") from None


def grouped(
    records: list[bytes], key: Callable[[bytes], Any]
) -> Iterator[tuple[Any, Sequence[int], list[bytes]]]:
    """Each key, and the numbers and bytes of the records that have it."""
    keys = list(map(key, records))
    if keys and keys.count(keys[0]) == len(keys):
        yield keys[0], range(len(keys)), records
        return
    numbers = defaultdict(list)
    for number, found in enumerate(keys):
        numbers[found].append(number)
    for found, rows in numbers.items():
        yield found, rows, list(map(records.__getitem__, rows))
