"""What is stored, byte for byte. docs/state.md describes this format."""

import io
import struct
import zlib
from typing import Any, TypeVar

import msgspec
import polars as pl

from pigstate.errors import Missing, StateError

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
    size: int
    """In bytes, as stored."""


class Manifest(msgspec.Struct, frozen=True):
    """One commit: a change to the `earlier` manifests, or a snapshot if there are none."""

    earlier: list[str]
    """The whole chain, oldest first, so that one call can fetch it."""
    added: list[Blob]
    dropped: list[str]
    progress: dict[str, Any]


def seal(body: bytes) -> bytes:
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body


def unseal(name: str, data: bytes | None) -> bytes:
    if data is None:
        raise Missing(name)
    magic, version, checksum = _HEADER.unpack_from(data[: _HEADER.size].ljust(_HEADER.size))
    if magic == _MAGIC and len(data) >= _HEADER.size and version > FORMAT_VERSION:
        raise StateError(f"{name} has format version {version}: it needs a newer pigstream")
    body = data[_HEADER.size :]
    if len(data) < _HEADER.size or magic != _MAGIC or zlib.crc32(body) != checksum:
        raise StateError(f"the job's state is damaged: {name} fails its checksum")
    return body


def encode_record(record: msgspec.Struct) -> bytes:
    return seal(msgspec.json.encode(record))


def decode_record(name: str, data: bytes | None, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(unseal(name, data), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"the job's state is damaged: {name} cannot be read: {error}") from None


def encode_frame(frame: pl.DataFrame) -> bytes:
    body = io.BytesIO()
    frame.write_ipc(body, compression="lz4")
    return seal(body.getvalue())


def decode_frame(blob: Blob, data: bytes) -> pl.DataFrame:
    body, damaged = unseal(blob.name, data), f"the job's state is damaged: {blob.name}"
    try:
        frame = pl.read_ipc(body)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise StateError(f"{damaged} cannot be read: {error}") from None
    if (frame.height, len(data)) != (blob.rows, blob.size):
        raise StateError(f"{damaged} is not the blob that was committed")
    return frame
