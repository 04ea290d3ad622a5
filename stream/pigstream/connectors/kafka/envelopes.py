"""The `meta=` fields of Kafka's messages. Only those that the script reads are gathered."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from confluent_kafka import Message, TopicPartition

from pigstream.functions.casts import times
from pigstream.functions.nested import regrouped
from pigstream.model.connectors import ERROR, OFFSET, PARTITION, TIME, Wanted

_UNREADABLE: dict[str, Any] = {}


class Envelopes:
    def __init__(self, wanted: Sequence[Wanted], partitions: Sequence[TopicPartition]) -> None:
        self._columns = {field.name: field.column for field in wanted if field.meta}
        self._partitions = partitions
        self._keys: list[Any] = []
        self._headers: list[Any] = []

    def add(self, messages: Sequence[Message]) -> None:
        if "key" in self._columns:
            self._keys += map(Message.key, messages)
        if "headers" in self._columns:
            self._headers += map(_headers_of, messages)

    def take(self, places: pl.DataFrame) -> pl.DataFrame:
        """`places` has PARTITION, OFFSET and the record's own TIME, for each message added."""
        values = {column: self._value(name) for name, column in self._columns.items()}
        if "headers" in self._columns:
            bad = pl.Series([headers is _UNREADABLE for headers in self._headers])
            values[ERROR] = pl.when(bad).then(pl.lit("the name of a header is not UTF-8"))
        self._keys, self._headers = [], []
        return places.with_columns(**values) if values else places

    def _value(self, name: str | None) -> pl.Expr | pl.Series:
        match name:
            case "topic":
                return pl.lit(pl.Series([p.topic for p in self._partitions])).gather(PARTITION)
            case "partition":
                numbers = pl.Series([p.partition for p in self._partitions], dtype=pl.Int32)
                return pl.lit(numbers).gather(PARTITION)
            case "offset":
                return pl.col(OFFSET)
            case "timestamp":
                return times.in_zone(pl.col(TIME))
            case "key":
                return pl.Series(self._keys, dtype=pl.Binary)
        names = pl.Series("0", list(chain.from_iterable(self._headers)), pl.String)
        data = pl.Series("1", list(chain.from_iterable(map(dict.values, self._headers))), pl.Binary)
        lengths = np.fromiter(map(len, self._headers), np.int64)
        entries = pl.DataFrame([names, data]).to_struct()
        return regrouped(entries, lengths, np.ones(len(lengths), bool))


def _headers_of(message: Message) -> dict[str, Any]:
    """Of headers with one name, the last wins."""
    try:
        return dict(message.headers() or ())
    except (UnicodeDecodeError, SystemError):
        return _UNREADABLE
