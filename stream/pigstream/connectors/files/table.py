"""What the load functions share: files read a piece at a time into one lazy frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from pigstream.connectors.files.compression import is_compressed
from pigstream.connectors.files.paths import file_errors, list_files, name_of
from pigstream.connectors.formats.fields import in_text_forms, text_forms, typed
from pigstream.model.connectors import Wanted
from pigstream.model.types import Member, form

_PACKED = 5  # about how many bytes a compressed one stands for


class FileTable(ABC):
    def __init__(self, location: str, declared: Sequence[Member]) -> None:
        """`declared` has the fields of AS, or else one Ragged."""
        self.location, self.name, self.declared = location, name_of(location), declared

    def schema(self) -> Sequence[Member] | None:
        return None

    def size(self) -> int:
        with file_errors(f"read {self.location}"):
            files = list_files(self.location)
            return sum(f.stat().st_size * (_PACKED if is_compressed(f) else 1) for f in files)

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        forms = pl.Schema({field.column: form(field.type) for field in wanted})
        return lazily(list_files(self.location), lambda file: self.read(file, wanted), forms)

    @abstractmethod
    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterable[pl.DataFrame]:
        """The wanted columns, in pieces small enough to hold."""


class TextTable(FileTable):
    """Its `read` gives the text of each field, which is then cast as Pig casts a bytearray."""

    def scan(self, wanted: Sequence[Wanted]) -> pl.LazyFrame:
        return typed(self.texts(list_files(self.location), wanted), wanted)

    def texts(self, files: Sequence[Path], wanted: Sequence[Wanted]) -> pl.LazyFrame:
        def read(file: Path) -> Iterator[pl.DataFrame]:
            return (in_text_forms(rows, wanted) for rows in self.read(file, wanted))

        return lazily(files, read, text_forms(wanted))


def lazily(
    files: Sequence[Path], read: Callable[[Path], Iterable[pl.DataFrame]], forms: pl.Schema
) -> pl.LazyFrame:
    def pieces(*_: object) -> Iterator[pl.DataFrame]:
        for file in files:
            yield from (rows.select(forms.names()) for rows in read(file))

    # The plan has chosen the columns already. This keeps Polars from asking for any more help.
    return register_io_source(pieces, schema=forms).map_batches(
        lambda rows: rows,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
        streamable=True,
    )
