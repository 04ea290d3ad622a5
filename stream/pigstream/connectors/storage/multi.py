"""PiggyBank's MultiStorage: a folder for each value of some fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from pigstream.connectors.files.compression import SUFFIXES, writing
from pigstream.connectors.files.storer import Lines, write_lines
from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.storage.text import printed
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import member_at, value_at
from pigstream.model.connectors import ERROR, VALUE
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import Schema, is_ragged, members_of

_FIELD = "stored field"
_FIELDS = pl.selectors.starts_with(_FIELD)
_NAMELESS = "MultiStorage cannot name a folder after a field that is empty or missing"
_LONGEST_NAME = 251  # with .bz2, the 255 bytes that file systems allow


class MultiStorer(Lines):
    compressed_by = "itself"

    def __init__(
        self,
        folder: str,
        positions: str,
        compression: str = "none",
        delimiter: str = "\t",
        remove_keys: str = "false",
    ) -> None:
        """As in Pig, `folder` is ignored: the output goes where the STORE says."""
        if not re.fullmatch(r"[0-9]{1,6}(,[0-9]{1,6})*", positions):
            raise ScriptError(f"{positions!r} is not a list of positions", "write '0', or '0,2'")
        super().__init__(format := Delimited(delimiter))
        self._positions = [int(position) for position in positions.split(",")]
        self._keys = [f"folder {i}" for i in range(len(self._positions))]
        self._removed = self._positions if remove_keys.lower() == "true" else []
        self._delimiter = format.delimiter
        self.compression = SUFFIXES.get(f".{compression.lower()}", "")

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        if not is_ragged(schema) and max(self._positions) >= len(schema):
            raise ScriptError(
                f"MultiStorage cannot split by ${max(self._positions)}",
                f"the last field is ${len(schema) - 1}",
            )
        keys = {
            key: _segment(schema, at) for key, at in zip(self._keys, self._positions, strict=True)
        }
        fields = {f"{_FIELD} {i}": field for i, field in enumerate(self._fields(schema))}
        nameless = pl.any_horizontal(key.fill_null("") == "" for key in keys.values())
        long = pl.any_horizontal(key.str.len_bytes() > _LONGEST_NAME for key in keys.values())
        too_long = f"MultiStorage cannot name a folder with over {_LONGEST_NAME} bytes"
        reason = pl.when(nameless).then(pl.lit(_NAMELESS)).when(long).then(pl.lit(too_long))
        error = super().encode(schema)[ERROR].fill_null(reason)
        return {VALUE: pl.lit(None), ERROR: error, **keys, **fields}

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        for chunk in chunks:
            write_lines(chunk.select(_FIELDS), self._delimiter, file)

    def write_folder(self, rows: pl.LazyFrame, schema: Schema, folder: Path) -> None:
        for chunk in rows.select(*self._keys, _FIELDS).collect_batches():
            for names, part in self.split(chunk):
                (subfolder := folder.joinpath(*names)).mkdir(parents=True, exist_ok=True)
                key = "-".join(name.removesuffix(self.compression) for name in names)
                file = subfolder / f"{key}-0,000{self.compression}"
                with file.open("ab") as raw, writing(raw, self.compression) as plain:
                    self.write([part], schema, plain)

    def split(self, rows: pl.DataFrame) -> Iterator[tuple[Sequence[str], pl.DataFrame]]:
        for key, part in rows.partition_by(self._keys, as_dict=True).items():
            if not all(key):
                raise JobError(_NAMELESS)
            yield [segment + self.compression for segment in key], part

    def _fields(self, schema: Schema) -> list[pl.Expr]:
        """Pig leaves the delimiter before a last field that it removes."""
        if not is_ragged(schema):
            kept = [printed(field) for i, field in enumerate(schema) if i not in self._removed]
            return kept + [pl.lit("")] * (len(schema) - 1 in self._removed)
        position = pl.int_range(pl.len())
        stays = ~position.is_in(self._removed)
        cells = pl.when(stays).then(pl.element()).filter(stays | (position == pl.len() - 1))
        return [printed(schema[0]).list.eval(cells) if self._removed else printed(schema[0])]


def _segment(schema: Schema, position: int) -> pl.Expr:
    """A field as the name of one folder, whatever it holds."""
    values, members = [pl.col(field.column) for field in schema], members_of(schema)
    text = to_text(value_at(values, members, position), member_at(members, position).type)
    text = text.fill_null("null").str.replace_all(r"[/\x00]", "-").replace({".": "-", "..": "--"})
    text = text.str.replace(r"(?i)^\.(pigstream|pig_schema$|pig_header$)", "-${1}")  # our own names
    text = text.str.replace(r"(?i)^_(SUCCESS)$", "-${1}")
    return pl.when(values[0].list.len() > position).then(text) if is_ragged(schema) else text
