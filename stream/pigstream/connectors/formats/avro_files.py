"""format=avro on files: container files, each of which holds its own schema."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import fastavro
import polars as pl

from pigstream.connectors.files.compression import reading
from pigstream.connectors.formats.avro import explained
from pigstream.connectors.formats.avro_bodies import Bodies
from pigstream.connectors.formats.avro_schemas import AvroSchema
from pigstream.connectors.formats.names import require_names
from pigstream.connectors.formats.shaped import columns_of
from pigstream.connectors.formats.shapes import Values
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.model.connectors import ERROR, OFFSET, RAW, Wanted
from pigstream.model.types import Member

_BYTES = 4 << 20


class AvroFiles:
    by_name = True

    def check(self, schema: Sequence[Member]) -> None:
        require_names(schema, "format=avro")

    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        row = 1
        with reading(file) as data:
            for layout, values in _pieces(data, file):
                numbers = pl.int_range(row, row := row + len(values)).alias(OFFSET)
                yield columns_of(values, layout.shape(), wanted).with_columns(
                    NO_ERROR.alias(ERROR), pl.lit(None, pl.Binary).alias(RAW), numbers
                )


def _pieces(data: IO[bytes], file: Path) -> Iterator[tuple[AvroSchema, Values]]:
    """Records in a block have no bounds, so damage cannot be kept to one of them."""
    with explained(f"cannot read {file} as Avro"):
        blocks: Any = fastavro.block_reader(data)
        schema = AvroSchema([blocks.metadata["avro.schema"]])
        bodies, size = Bodies(schema), 0
        parts: list[Values] = []
        for block in blocks:
            if block.num_records:
                parts.append(bodies.read_block(body := block.bytes_.getvalue(), block.num_records))
                size += len(body)
            if size > _BYTES:
                yield schema, _joined(parts)
                parts, size = [], 0
        if parts:
            yield schema, _joined(parts)


def _joined(parts: list[Values]) -> Values:
    columns = [part for part in parts if isinstance(part, pl.Series)]
    return pl.concat(columns, rechunk=True) if columns else list(chain.from_iterable(parts))
