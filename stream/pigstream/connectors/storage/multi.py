"""PiggyBank's MultiStorage: a folder for each value of some fields."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pigstream.connectors.files.compression import SUFFIXES, writing
from pigstream.connectors.files.storer import Lines, write_lines
from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.storage.text import printed
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import member_at, value_at
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import Schema, is_ragged, members_of


class MultiStorer(Lines):
    compressed_by = "itself"
    streams = False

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
        self._removed = self._positions if remove_keys.lower() == "true" else []
        self._delimiter = format.delimiter
        self.compression = SUFFIXES.get(f".{compression.lower()}", "")

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        if not is_ragged(schema) and max(self._positions) >= len(schema):
            raise ScriptError(
                f"MultiStorage cannot split by ${max(self._positions)}",
                f"the last field is ${len(schema) - 1}",
            )
        return super().encode(schema)

    def write_folder(self, rows: pl.LazyFrame, schema: Schema, folder: Path) -> None:
        keys = {
            f"key {i}": _segment(schema, position) for i, position in enumerate(self._positions)
        }
        fields = {str(i): field for i, field in enumerate(self._fields(schema))}
        for chunk in rows.select(**keys, **fields).collect_batches():
            for key, part in chunk.partition_by(
                list(keys), include_key=False, as_dict=True
            ).items():
                file = folder / self._path(key)
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("ab") as raw, writing(raw, self.compression) as plain:
                    write_lines(part, self._delimiter, plain)

    def _fields(self, schema: Schema) -> list[pl.Expr]:
        """Pig leaves the delimiter before a last field that it removes."""
        if not is_ragged(schema):
            kept = [printed(field) for i, field in enumerate(schema) if i not in self._removed]
            return kept + [pl.lit("")] * (len(schema) - 1 in self._removed)
        position = pl.int_range(pl.len())
        stays = ~position.is_in(self._removed)
        cells = pl.when(stays).then(pl.element()).filter(stays | (position == pl.len() - 1))
        return [printed(schema[0]).list.eval(cells) if self._removed else printed(schema[0])]

    def _path(self, key: Sequence[str | None]) -> Path:
        segments = [segment for segment in key if segment]
        if len(segments) < len(key):
            raise JobError(
                "MultiStorage cannot name a folder after a field that is empty or missing"
            )
        folders = (segment + self.compression for segment in segments)
        return Path(*folders, f"{'-'.join(segments)}-0,000{self.compression}")


def _segment(schema: Schema, position: int) -> pl.Expr:
    """A field as the name of one folder, whatever it holds."""
    values, members = [pl.col(field.column) for field in schema], members_of(schema)
    text = to_text(value_at(values, members, position), member_at(members, position).type)
    text = text.fill_null("null").str.replace_all(r"[/\x00]", "-").replace({".": "-", "..": "--"})
    return pl.when(values[0].list.len() > position).then(text) if is_ragged(schema) else text
