"""What a store function decides: how rows become the files of a folder."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

import polars as pl

from pigstream.connectors.files.compression import writing
from pigstream.connectors.formats import Format
from pigstream.model.connectors import ERROR, VALUE
from pigstream.model.errors import JobError
from pigstream.model.functions import Kernel
from pigstream.model.types import Schema

ROW = "row"
"""A whole row as a struct, for a storer that cannot encode rows one by one."""


class Storer(ABC):
    extension = ""
    compression = ""
    """The suffix that says how parts are compressed."""
    compressed_by: Literal["suffix", "settings", "itself"] = "suffix"
    """What chooses that: the location's suffix and Pig's SET keys, or those and Hadoop's keys."""
    overwrite = False

    @property
    def suffix(self) -> str:
        return self.extension + self.compression

    @abstractmethod
    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        """As `Sink.encode`."""

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        """One whole file from encoded rows. Unless overridden, each VALUE is a line."""
        for chunk in chunks:
            write_lines(chunk.select(VALUE), "\t", file)

    def write_folder(self, rows: pl.LazyFrame, schema: Schema, folder: Path) -> None:
        """All the output of a script with no stream. `rows` has the fields and their encoding."""
        with self.only_part(folder) as file:
            encoded = rows.select(*self.encode(schema)).drop(ERROR)
            self.write(encoded.collect_batches(), schema, file)

    def split(self, rows: pl.DataFrame) -> Iterator[tuple[Sequence[str], pl.DataFrame]]:
        """The names that lead to each subfolder that it makes, and that one's rows."""
        yield (), rows

    def printer(self, schema: Schema) -> Kernel | None:
        """From a row's fields to one bytearray that `write_folder` writes as it would the row."""
        return None

    def sidecars(self, schema: Schema) -> dict[str, bytes]:
        """Hidden files that describe the parts."""
        return {}

    @contextmanager
    def only_part(self, folder: Path) -> Iterator[IO[bytes]]:
        part = folder / f"part-m-00000{self.suffix}"
        with part.open("wb") as raw, writing(raw, self.compression) as file:
            yield file


class Lines(Storer):
    """A record to each line."""

    def __init__(self, format: Format) -> None:
        self._format = format

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        value, error = self._format.encode(schema)
        value = value.cast(pl.Binary).fill_null(b"")
        broken = value.bin.contains(b"\n") | value.bin.contains(b"\r")
        reason = pl.when(broken).then(pl.lit("the record holds a line break"))
        return {VALUE: value, ERROR: error.fill_null(reason)}


def whole_row(row: pl.Expr) -> dict[str, pl.Expr]:
    return {ROW: row, VALUE: pl.lit(None), ERROR: pl.lit(None, pl.String)}


def checked(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Without a stream there are no rejects, so a row with an ERROR fails the query."""

    def passes(errors: pl.Series) -> pl.Series:
        for reason in errors.drop_nulls().head(1):
            raise JobError(f"cannot write a row: {reason}")
        return errors.is_null()

    return rows.filter(pl.col(ERROR).map_batches(passes, pl.Boolean, is_elementwise=True))


def write_lines(fields: pl.DataFrame, delimiter: str, file: IO[bytes]) -> None:
    """Unquoted. A column holds text, integers or bytes, or is alone and holds lists of bytes."""
    if (texts := _texts(fields, delimiter)) is None:
        file.write(b"".join(line + b"\n" for line in _joined_bytes(fields, delimiter)))
        return
    # Given a compressor, Polars would write to the file underneath it.
    plain = file if isinstance(file, io.BufferedWriter) else io.BytesIO()
    plain.flush()
    texts.write_csv(plain, include_header=False, separator=delimiter, quote_style="never")
    if isinstance(plain, io.BytesIO):
        file.write(plain.getbuffer())


def as_lines(fields: pl.DataFrame, delimiter: str) -> pl.Series:
    """The bytes that `write_lines` writes for each row."""
    if (texts := _texts(fields, delimiter)) is None:
        return pl.Series(list(_joined_bytes(fields, delimiter)), dtype=pl.Binary)
    line = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator=delimiter)
    return texts.select(line).to_series().cast(pl.Binary)


def _texts(fields: pl.DataFrame, delimiter: str) -> pl.DataFrame | None:
    """None unless all is UTF-8, which is all that Polars writes."""
    try:
        if isinstance(fields.dtypes[0], pl.List):
            lists = fields.to_series().cast(pl.List(pl.String))
            return lists.list.eval(pl.element().fill_null("")).list.join(delimiter).to_frame()
        return pl.DataFrame([c.cast(pl.String) if c.dtype == pl.Binary else c for c in fields])
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return None


def _joined_bytes(fields: pl.DataFrame, delimiter: str) -> Iterator[bytes]:
    ragged, join = isinstance(fields.dtypes[0], pl.List), delimiter.encode().join
    columns = (c if c.dtype == pl.Binary else c.cast(pl.String).cast(pl.Binary) for c in fields)
    rows = fields.to_series().to_list() if ragged else pl.DataFrame(list(columns)).rows()
    return (join([field or b"" for field in row or ()]) for row in rows)
