"""How rows get in and out. docs/architecture.md says where a new connector goes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pigstream.model.errors import JobError
from pigstream.model.functions import Watch
from pigstream.model.types import Member, Schema, Type

# The columns of a chunk, beside the fields that were asked for.
PARTITION = "partition"
"""The row's partition, as an index into `Chunk.partitions`."""
OFFSET = "offset"
TIME = "time"
"""Milliseconds since the epoch, or null. Live rows without this column get the time of reading."""
RAW = "raw"
"""The record's bytes, if it may be rejected."""
ERROR = "error"
"""Why the row cannot be decoded, computed or written. Null for a good row."""

# The columns of encoded output.
VALUE = "value"
KEY = "key"


@dataclass(frozen=True)
class Wanted:
    """A field to read. A format finds it by `position` or by `name`, and calls it `column`."""

    column: str
    position: int | None
    name: str | None
    type: Type
    watch: Watch | None = None
    """To be shown the cast from the field's text, so that its failures are counted."""
    meta: bool = False
    """It is one of `meta=`, and not in the record."""


@dataclass(frozen=True)
class Timing:
    """How a source's rows are placed in time. Durations are in milliseconds."""

    live: bool
    """Rows keep coming, in roughly the order of their times. Otherwise the input is bounded."""
    timed: bool
    """Rows have times. Otherwise each partition is one batch."""
    lateness: int = 0
    idle: int | None = None
    reject_late: bool = False


@dataclass(frozen=True)
class Extent:
    """What a partition holds now."""

    identity: str
    """Changes if the partition is replaced by another of the same name."""
    first: int
    end: int
    rows_per_offset: float = 1
    """A rough guess, where offsets do not count rows."""


@dataclass
class Chunk:
    partitions: Sequence[str]
    rows: pl.DataFrame | None
    """In offset order within each partition."""
    positions: dict[str, int]
    """For each partition that moved, the offset at which reading would go on."""
    caught_up: dict[str, int] = field(default_factory=dict)
    """For some partitions, a wall-clock time such that every row written before it is read."""
    backlog: int = 0
    """About how many rows are waiting."""
    tombstones: int = 0
    joined: list[str] = field(default_factory=list)
    """From a `Changing` stream: its new partitions, which start at offset 0."""
    left: list[str] = field(default_factory=list)
    """Those that are gone for good."""
    identities: dict[str, str] = field(default_factory=dict)
    """What each of them is now known by."""


class Reader(Protocol):
    def read(self, limit: int, paused: Collection[str]) -> Chunk:
        """About `limit` rows, or fewer if they are large. It returns soon even with none."""

    def close(self) -> None: ...


@runtime_checkable
class Stream(Protocol):
    @property
    def name(self) -> str:
        """Names the source in messages, and keeps its read positions apart from others'."""

    @property
    def timing(self) -> Timing: ...

    @property
    def interval(self) -> int | None:
        """The batch interval that this source asks for, if it does."""

    @property
    def starts_at_end(self) -> bool: ...

    def partitions(self) -> dict[str, Extent]: ...

    def open(
        self, wanted: Sequence[Wanted], starts: Mapping[str, int], stops: Mapping[str, int]
    ) -> Reader:
        """Read the partitions in `starts` from those offsets, and no further than `stops`."""


@runtime_checkable
class Followed(Protocol):
    """A live stream whose readers are told which partitions the job knew."""

    @property
    def may_lose(self) -> bool:
        """Whether to go on when rows that were not committed are gone."""

    def follow(
        self,
        wanted: Sequence[Wanted],
        identities: Mapping[str, str],
        starts: Mapping[str, int],
        stops: Mapping[str, int],
        now: Callable[[], int],
    ) -> Reader:
        """In place of `open`."""


@runtime_checkable
class Log(Followed, Protocol):
    """A broker's stream. Its partitions lose their oldest rows, and can be searched by time."""

    @property
    def start_time(self) -> int | None: ...

    @property
    def seeks_by_time(self) -> bool:
        """Its rows' times are the ones that `offsets_at` goes by."""

    def offsets_at(self, time: int, partitions: Collection[str]) -> dict[str, int]:
        """Of each partition's first record at or after that time, if it has one."""

    def named_by(self, partition: str) -> str | None:
        """The part of the location that asks for this partition, whether or not it exists."""

    def mirror(self, job: str, offsets: Mapping[str, int]) -> None:
        """Let the broker's own tools see how far the job has read."""


@runtime_checkable
class Changing(Followed, Protocol):
    """A live stream whose partitions come and go as it is read.

    Its `partitions` are just one. That has no rows, and stands for those yet to come. One reader
    gets all of the partitions.
    """

    def find(self, known: Mapping[str, str] | None) -> dict[str, Extent]:
        """Its other partitions, given the identities of those seen before (None in a new job)."""


class Table(Protocol):
    @property
    def name(self) -> str: ...

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame: ...


@runtime_checkable
class Described(Protocol):
    """A table that may know its own schema. It is asked when its LOAD is bound."""

    def schema(self) -> Sequence[Member] | None:
        """What `scan` finds at each position. AS may rename these fields and change their types."""


@runtime_checkable
class Measured(Protocol):
    def size(self) -> int:
        """About how many bytes a table holds."""


class OutputExists(JobError):
    """A STORE's destination is there already, and nothing has been written."""


@dataclass(frozen=True)
class JobId:
    name: str
    instance: str

    def not_ours(self, destination: str) -> JobError:
        return JobError(
            f"{destination} already holds output that this job's state did not write",
            "to go on from the earlier job, give its --state and --name; to start again, "
            "write somewhere else (or, for a topic, choose a new --name)",
        )


class Refused(Exception):
    """A sink will never take this chunk as it is, and has written none of it. The job rejects the
    rows that have `reasons`, if any do, and a new writer is given the rest."""

    def __init__(self, sink: str, number: int, reasons: pl.Series) -> None:
        self.sink, self.number, self.reasons = sink, number, reasons


class Writer(Protocol):
    """Publishes a sink's committed output: chunks numbered from 1, in order."""

    def resume(self, known: int, committed: int) -> int:
        """Shut out earlier writers, and return the last chunk that is out. Those up to `known`
        certainly are, and those up to `committed` may be."""

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        """Write a chunk so that readers, and a later `resume`, see all of it or none.

        It may raise Refused.
        """

    def close(self, ended: bool) -> None:
        """`ended`: the input is over and all its output is published."""


class Sink(Protocol):
    @property
    def name(self) -> str:
        """Names the destination. STOREs with the same name share one writer."""

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        """VALUE and ERROR for a row, and any other column that the writer needs."""

    def check(self, job: JobId | None) -> None:
        """Refuse if the destination is out of reach or is another job's. No job: no stream."""

    def open(self, job: JobId) -> Writer: ...

    def write_all(self, rows: pl.LazyFrame) -> None:
        """Write the whole encoded output of a script that has no stream."""


@runtime_checkable
class Rolling(Protocol):
    """A sink that would rather write seldom. Its writer gets many chunks as one, with the number
    of the last; numbers may jump. It is opened before the job checks that it is the newest copy."""

    @property
    def roll_size(self) -> int:
        """Publish once this many bytes wait, by `row_sizes`."""

    @property
    def roll_age(self) -> int:
        """Or once the first has waited this many milliseconds."""


def row_sizes(rows: pl.DataFrame) -> NDArray[np.int64]:
    """About how many bytes each encoded row is. If VALUE has no type, other columns hold it."""
    if rows[VALUE].dtype == pl.Null:
        return np.full(rows.height, int(rows.estimated_size()) // max(rows.height, 1))
    return rows[VALUE].bin.size().fill_null(0).to_numpy().astype(np.int64) + 1


class Connectors(Protocol):
    """Finds load and store functions by name."""

    def source(
        self, location: str, function: str, arguments: Sequence[str], schema: Sequence[Member]
    ) -> Stream | Table: ...

    def appended(self, source: Stream | Table) -> Sequence[Member]:
        """The `meta=` fields of a source that this made."""

    def sink(self, location: str, function: str, arguments: Sequence[str]) -> Sink: ...

    def console(self, alias: str) -> Sink: ...
