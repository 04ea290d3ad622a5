"""format=protobuf: messages framed with their schema's id, and their type's place in it.

Protobuf's own parser takes each message apart, so none can harm another. Fields are then taken
from all of them at once, a column at a time.
"""

import base64
import binascii
import importlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import polars as pl
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from pigstream.connectors.formats import protobuf_writing
from pigstream.connectors.formats.framed import HEAD, Decode, Framed, Serialize, grouped
from pigstream.connectors.formats.protobuf_shapes import shape_of
from pigstream.connectors.formats.shaped import in_order, rejected, rows_of
from pigstream.connectors.formats.text import each_parsed
from pigstream.model.connectors import Wanted
from pigstream.model.errors import JobError
from pigstream.model.types import Member

_DEEPEST_TYPE = 32
_BUILT_IN = re.compile(r"(google/protobuf|google/type|confluent(?:/types?)?)/(\w+)\.proto")


class Protobuf(Framed):
    type = "PROTOBUF"
    form = "serialized"

    def decoder(self, id: int, text: str, references: dict[str, str]) -> Decode:
        pool = descriptor_pool.DescriptorPool()
        files = {name: _file(name, source) for name, source in references.items()}
        _add(pool, file := _file("schema in the registry", text), files, set())

        def decode(records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
            parts = []
            for path, rows, some in grouped(records, _path_reader(records)):
                if name := _type_name(file, path):
                    type = pool.FindMessageTypeByName(name)
                    parts.append((rows, _messages(some, type, HEAD + len(path), wanted)))
                else:
                    reason = f"the record's message indexes name no type of its schema {id}"
                    parts.append((rows, rejected([reason] * len(rows), wanted)))
            return in_order(parts)

        return decode

    def serializer(self, members: Sequence[Member]) -> tuple[str, Serialize]:
        file, pool = protobuf_writing.file_for(members), descriptor_pool.DescriptorPool()
        try:
            _add(pool, file, {}, set())
        except ValueError as error:
            raise protobuf_writing.unfit(error) from None
        type = message_factory.GetMessageClass(pool.FindMessageTypeByName("Row"))

        def serialize(rows: pl.Series, head: bytes) -> list[bytes]:
            head += b"\0"  # the first message type of the file
            messages = protobuf_writing.arguments(rows, members)
            return [
                head + type(**fields).SerializeToString(deterministic=True) for fields in messages
            ]

        return base64.b64encode(file.SerializeToString()).decode(), serialize


def _messages(
    records: list[bytes], type: Any, start: int, wanted: Sequence[Wanted]
) -> pl.DataFrame:
    bodies = list(map(itemgetter(slice(start, None)), records))
    parse = message_factory.GetMessageClass(type).FromString
    messages, errors = each_parsed(parse, bodies, (DecodeError,), None)
    reason = f"the record is not a Protobuf {type.full_name}: it is damaged, or nests over 100 deep"
    sound: Sequence[int] = range(len(records))
    if errors:
        sound = [row for row in sound if row not in errors]
        messages = list(map(messages.__getitem__, sound))
    return rows_of(sound, messages, dict.fromkeys(errors, reason), shape_of(type), wanted)


def _path_reader(records: list[bytes]) -> Callable[[bytes], bytes]:
    """A path is a count and so many indexes, as zigzag varints. A lone 0 means the first type."""
    first = itemgetter(slice(HEAD, HEAD + 1))
    if set(map(first, records)) == {b"\0"}:
        return first

    def path(record: bytes) -> bytes:
        count = min(int.from_bytes(first(record)) // 2, _DEEPEST_TYPE)
        found = _PATHS[count].match(record, HEAD)
        return found[0] if found else b""

    return path


_VARINT = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_PATHS = [re.compile(rb"(?s).(?:%b){%d}" % (_VARINT, n)) for n in range(_DEEPEST_TYPE + 1)]


def _type_name(file: FileDescriptorProto, path: bytes) -> str | None:
    numbers = [
        sum((byte & 127) << 7 * place for place, byte in enumerate(varint))
        for varint in re.findall(_VARINT, path)
    ]
    if not numbers or numbers[0] != 2 * (len(numbers) - 1):
        return None
    names, types = [file.package], file.message_type
    for number in numbers[1:] or [0]:
        index, negative = divmod(number, 2)
        if negative or index >= len(types):
            return None
        names.append(types[index].name)
        types = types[index].nested_type
    return ".".join(filter(None, names))


def _file(name: str, text: str) -> FileDescriptorProto:
    try:
        file = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except (binascii.Error, DecodeError, ValueError):
        message = "the schema registry gives Protobuf schemas only as .proto text"
        raise JobError(message, "use a registry that answers to format=serialized") from None
    file.name = name
    return file


def _add(
    pool: Any, file: FileDescriptorProto, files: dict[str, FileDescriptorProto], added: set[str]
) -> None:
    """After the files that it imports."""
    added.add(file.name)
    for name in file.dependency:
        if name not in added:
            _add(pool, files.get(name) or _built_in(name), files, added)
    try:
        pool.Add(file)
    except TypeError as error:
        raise ValueError(str(error)[:200]) from None


def _built_in(name: str) -> FileDescriptorProto:
    """A registry lists no reference for the files that every client has."""
    if parts := _BUILT_IN.fullmatch(name):
        package = parts[1].replace("/", ".")
        package = package.replace("confluent", "confluent_kafka.schema_registry.confluent")
        with suppress(ImportError):
            module = importlib.import_module(f"{package}.{parts[2]}_pb2")
            file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
            file.name = name
            return file
    raise ValueError(f"it imports {name}, and has no reference to it")
