"""Decoding and encoding records without a job, and schemas to try that with."""

import functools
import tempfile
from importlib import resources
from pathlib import Path

import polars as pl
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_tools import protoc

from pigstream.connectors.storage.sidecars import written_schema
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.to_python import to_values
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.types import Field, form


@functools.cache
def wanted(schema):
    return [Wanted(f"c{i}", i, m.name, m.type) for i, m in enumerate(written_schema(schema))]


def decoded(format, records, schema):
    """For each record a tuple of Python values, or else why it is rejected."""
    fields = wanted(schema)
    rows = format.decode(list(records), fields)
    assert [rows[f.column].dtype for f in fields] == [form(f.type) for f in fields]
    values = zip(*(to_values(rows[f.column], f.type) for f in fields), strict=True)
    return [error or row for error, row in zip(rows[ERROR], values, strict=True)]


def encoded(format, rows, schema):
    fields = tuple(Field(member.name, member.type) for member in written_schema(schema))
    columns = {f.column: to_column([r[i] for r in rows], f.type)[0] for i, f in enumerate(fields)}
    value, _ = format.encode(fields)
    return pl.DataFrame(columns).select(value.cast(pl.Binary)).to_series().to_list()


def record(name, /, **fields):
    """An Avro record. A field is a type, or a pair of one and the field's other attributes."""
    pairs = {name: f if isinstance(f, tuple) else (f, {}) for name, f in fields.items()}
    listed = [{"name": name, "type": type, **more} for name, (type, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": listed}


def compiled(**sources):
    """Message classes by full name, from .proto files as protoc compiles them."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, f"{name}.proto").write_text(text)
        paths = [f"-I{folder}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        output = ["--include_imports", f"--descriptor_set_out={folder}/set"]
        assert protoc.main(["protoc", *paths, *output, *(f"{n}.proto" for n in sources)]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
