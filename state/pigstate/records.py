"""What is stored, byte for byte. docs/state.md describes this format."""

import io
import struct
import zlib
from typing import Any, TypeVar

import msgspec
import polars as pl

from pigstate.errors import StateError

FORMAT_VERSION = 1
_HEADER = struct.Struct("<4sHI")  # magic, format version, CRC-32 of the body
_MAGIC = b"PIGS"

Record = TypeVar("Record", bound=msgspec.Struct)


class Head(msgspec.Struct, frozen=True):
    instance: str
    """Drawn when the state is created, so that sinks can tell it from an earlier job's."""
    epoch: int
    owner: str
    manifest: str | None


class Blob(msgspec.Struct, frozen=True):
    """A stored frame. `first` and `last` place it in its series, usually by batch number."""

    name: str
    series: str
    first: int
    last: int
    rows: int


class Manifest(msgspec.Struct, frozen=True):
    """One commit: a change to the `previous` manifest, or a snapshot if there is none."""

    previous: str | None
    added: list[Blob]
    dropped: list[str]
    progress: dict[str, Any]


def seal(body: bytes) -> bytes:
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body


def unseal(name: str, data: bytes | None) -> bytes:
    if data is None:
        raise StateError(f"the job's state is damaged: {name} is missing")
    magic, version, checksum = _HEADER.unpack_from(data[: _HEADER.size].ljust(_HEADER.size))
    if magic == _MAGIC and version > FORMAT_VERSION:
        raise StateError(f"{name} has format version {version}: it needs a newer pigstream")
    body = data[_HEADER.size :]
    if magic != _MAGIC or zlib.crc32(body) != checksum:
        raise StateError(f"the job's state is damaged: {name} fails its checksum")
    return body


def encode_record(record: msgspec.Struct) -> bytes:
    return seal(msgspec.json.encode(record))


def decode_record(name: str, data: bytes | None, kind: type[Record]) -> Record:
    return msgspec.json.decode(unseal(name, data), type=kind)


def encode_frame(frame: pl.DataFrame) -> bytes:
    body = io.BytesIO()
    frame.write_ipc(body, compression="lz4")
    return seal(body.getvalue())


def decode_frame(name: str, data: bytes | None) -> pl.DataFrame:
    return pl.read_ipc(unseal(name, data))
