"""DUMP: rows on stdout, and on a stream a label on stderr before each batch's."""

import sys
from dataclasses import dataclass

import polars as pl

from pigstate import BATCH
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.functions.casts.printing import tuple_text
from pigstream.model.connectors import ERROR, VALUE, JobId
from pigstream.model.types import Schema, members_of

_ALIAS = "alias"


@dataclass(frozen=True)
class Console:
    """It cannot remember what it printed, so after a crash the last batches may print again."""

    alias: str
    name = "stdout"

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        text = tuple_text([pl.col(field.column) for field in schema], members_of(schema))
        return {VALUE: text.cast(pl.Binary), ERROR: NO_ERROR, _ALIAS: pl.lit(self.alias)}

    def check(self, job: JobId | None) -> None:
        pass

    def open(self, job: JobId) -> "Console":
        return self

    def resume(self, known: int, committed: int) -> int:
        return known

    def publish(self, number: int, chunk: pl.DataFrame) -> None:
        lines, start = chunk[VALUE].to_list(), 0
        for run in chunk.select(pl.struct(BATCH, _ALIAS).rle()).to_series():
            print(f"-- {run['value'][_ALIAS]}, batch {run['value'][BATCH]}", file=sys.stderr)
            _print(lines[start : (start := start + run["len"])])

    def close(self, ended: bool) -> None:
        pass

    def write_all(self, rows: pl.LazyFrame) -> None:
        for chunk in rows.select(VALUE).collect_batches():
            _print(chunk[VALUE].to_list())


def _print(lines: list[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n".join([*lines, b""]))
    sys.stdout.buffer.flush()
