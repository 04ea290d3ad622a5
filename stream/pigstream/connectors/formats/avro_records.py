"""format=avro on Kafka: records framed with the id of their schema in a registry."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress

import fastavro
import polars as pl

from pigstream.connectors.formats.avro import avro_rows, avro_schema, avro_value
from pigstream.connectors.formats.avro_bodies import Bodies
from pigstream.connectors.formats.avro_schemas import AvroSchema
from pigstream.connectors.formats.framed import HEAD, Decode, Framed, Serialize
from pigstream.connectors.formats.shaped import rows_of
from pigstream.model.connectors import Wanted
from pigstream.model.types import Member


class AvroRecords(Framed):
    type = "AVRO"

    def decoder(self, id: int, text: str, references: dict[str, str]) -> Decode:
        schema = AvroSchema([*references.values(), text])
        bodies, shape = Bodies(schema, HEAD), schema.shape(self._newest(id))

        def decode(records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
            return rows_of(*bodies.read(records), shape, wanted)

        return decode

    def serializer(self, members: Sequence[Member]) -> tuple[str, Serialize]:
        schema = avro_schema(members, "Row", evolving=True)
        parsed, record = fastavro.parse_schema(schema), avro_value(schema)

        def serialize(rows: pl.Series, head: bytes) -> list[bytes]:
            def one(row: object) -> bytes:
                fastavro.schemaless_writer(body := io.BytesIO(), parsed, record(row))
                return head + body.getvalue()

            return list(map(one, avro_rows(rows, members)))

        return json.dumps(schema), serialize

    def _newest(self, id: int) -> AvroSchema | None:
        with suppress(ValueError):
            schema = self._registry.newest(id, self._subjects)
            references = self._registry.references(schema)
            return AvroSchema([*references.values(), schema.schema_str or ""])
        return None
