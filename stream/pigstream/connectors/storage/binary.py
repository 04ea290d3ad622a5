"""BinStorage: Pig's own format, in which each value starts with the code of its type."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from pigstream.connectors.files.compression import reading
from pigstream.connectors.files.storer import ROW, Storer, whole_row
from pigstream.connectors.files.table import FileTable
from pigstream.functions.casts.atoms import BAG, MAP, TUPLE
from pigstream.functions.casts.from_python import DEEPEST
from pigstream.functions.casts.loaded import frame_of
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.nested import pack
from pigstream.model.connectors import Wanted
from pigstream.model.errors import EngineBug, JobError
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    Atom,
    BagOf,
    MapOf,
    Member,
    Ragged,
    Schema,
    TupleOf,
    Type,
    is_ragged,
    members_of,
)

_RECORD = b"\x01\x02\x03"
_LONG_CHARARRAY = 60
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ROWS = 50_000
_SHORT, _INT, _LONG, _MOMENT = map(struct.Struct, (">H", ">i", ">q", ">qh"))
_FIXED = {
    Atom.BOOLEAN.value: struct.Struct("?"),
    Atom.INT.value: _INT,
    Atom.LONG.value: _LONG,
    Atom.FLOAT.value: struct.Struct(">f"),
    Atom.DOUBLE.value: struct.Struct(">d"),
}
_SIZED: dict[int, Callable[[bytes], Any]] = {
    Atom.BYTES.value: bytes,
    _LONG_CHARARRAY: lambda data: data.decode(errors="replace"),
    Atom.BIGINTEGER.value: lambda data: int.from_bytes(data, signed=True),
    Atom.BIGDECIMAL.value: lambda data: Decimal(data.decode()),
}
_TYPES: dict[type, Type] = {
    bool: Atom.BOOLEAN,
    float: Atom.DOUBLE,
    str: Atom.CHARARRAY,
    bytes: Atom.BYTES,
    datetime: Atom.DATETIME,
    Decimal: Atom.BIGDECIMAL,
    tuple: TupleOf(UNKNOWN_MEMBERS),
    list: BagOf(UNKNOWN_MEMBERS),
    dict: MapOf(Atom.VARIANT),
}


class BinTable(FileTable):
    def __init__(self, location: str, declared: Sequence[Member], caster: str = "") -> None:
        super().__init__(location, declared)

    def schema(self) -> Sequence[Member]:
        """A field that AS gives no type keeps the one that each of its values was stored with."""
        if is_ragged(self.declared):
            return UNKNOWN_MEMBERS
        return [Member(m.name, Atom.VARIANT) if m.type is Atom.BYTES else m for m in self.declared]

    def read(self, file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
        with reading(file) as data:
            rows = _Decoder(data).rows()
            try:
                while some := list(islice(rows, _ROWS)):
                    yield frame_of(some, wanted)
            except (ValueError, ArithmeticError, struct.error) as error:
                raise JobError(f"cannot read {file} with BinStorage: {error}") from error


class _Decoder:
    def __init__(self, data: IO[bytes]) -> None:
        self._read = data.read

    def rows(self) -> Iterator[tuple[Any, ...]]:
        while mark := self._read(len(_RECORD) + 1):
            if mark != _RECORD + bytes([TUPLE]):
                raise ValueError("a record does not start as BinStorage's do")
            yield tuple(self._values(_INT, 0))

    def _value(self, depth: int) -> Any:
        code = self._bytes(1)[0]
        if code == Atom.CHARARRAY.value:
            return self._bytes(self._number(_SHORT)).decode(errors="replace")
        if code == Atom.FLOAT.value:  # by its shortest digits, so that it prints as it did
            return float(str(np.float32(self._number(_FIXED[code]))))
        if code in _FIXED:
            return self._number(_FIXED[code])
        if code in _SIZED:
            return _SIZED[code](self._bytes(self._number(_INT)))
        if code == Atom.NULL.value:
            return None
        if code == Atom.DATETIME.value:
            instant, minutes = _MOMENT.unpack(self._bytes(_MOMENT.size))
            zone = timezone(timedelta(minutes=minutes))
            return (_EPOCH + timedelta(milliseconds=instant)).astimezone(zone)
        if depth >= DEEPEST:
            raise ValueError(f"it is nested deeper than the limit of {DEEPEST}")
        if code == TUPLE:
            return tuple(self._values(_INT, depth + 1))
        if code == BAG:
            return self._values(_LONG, depth + 1)
        if code == MAP:
            size = self._number(_INT)
            return {str(self._value(depth + 1)): self._value(depth + 1) for _ in range(size)}
        raise ValueError(f"it has a value of the unknown type {code}")

    def _values(self, size: struct.Struct, depth: int) -> list[Any]:
        return [self._value(depth) for _ in range(self._number(size))]

    def _number(self, layout: struct.Struct) -> Any:
        return layout.unpack(self._bytes(layout.size))[0]

    def _bytes(self, size: int) -> bytes:
        if size < 0 or len(data := self._read(size)) < size:
            raise ValueError("it is cut short")
        return data


class BinStorer(Storer):
    compressed_by = "itself"

    def __init__(self, caster: str = "") -> None:
        pass

    def encode(self, schema: Schema) -> dict[str, pl.Expr]:
        return whole_row(pack([pl.col(field.column) for field in schema]))

    def write(self, chunks: Iterable[pl.DataFrame], schema: Schema, file: IO[bytes]) -> None:
        type = TupleOf(members_of(schema))
        for chunk in chunks:
            rows = to_values(chunk[ROW], type)
            file.write(b"".join(_RECORD + _encoded(row or (), type) for row in rows))


def _encoded(value: Any, type: Type) -> bytes:
    if value is None:
        return bytes([Atom.NULL.value])
    match _own_type(value) if type is Atom.VARIANT else type:
        case Atom() as atom:
            return _atom(value, atom)
        case TupleOf(members):
            first = members[0].type
            types = (
                [first.item] * len(value)
                if isinstance(first, Ragged)
                else [m.type for m in members]
            )
            return bytes([TUPLE]) + _INT.pack(len(value)) + b"".join(map(_encoded, value, types))
        case BagOf(members):
            items = (_encoded(item, TupleOf(members)) for item in value)
            return bytes([BAG]) + _LONG.pack(len(value)) + b"".join(items)
        case MapOf(item):
            entries = (_atom(k, Atom.CHARARRAY) + _encoded(v, item) for k, v in value.items())
            return bytes([MAP]) + _INT.pack(len(value)) + b"".join(entries)
    raise EngineBug(f"cannot encode {type}")


def _own_type(value: Any) -> Type:
    if type(value) is not int:
        return _TYPES[type(value)]
    bits = (~value if value < 0 else value).bit_length()
    return Atom.INT if bits < 32 else Atom.LONG if bits < 64 else Atom.BIGINTEGER


def _atom(value: Any, type: Atom) -> bytes:
    code = type.value
    if code in _FIXED:
        return bytes([code]) + _FIXED[code].pack(value)
    if type is Atom.DATETIME:
        instant = (value - _EPOCH) // timedelta(milliseconds=1)
        return bytes([code]) + _MOMENT.pack(instant, value.utcoffset() // timedelta(minutes=1))
    if type is Atom.BIGINTEGER:
        data = value.to_bytes(value.bit_length() // 8 + 1, signed=True)
    else:
        data = value if type is Atom.BYTES else str(value).encode()
    if type is Atom.CHARARRAY and len(data) < 0xFFFF:
        return bytes([code]) + _SHORT.pack(len(data)) + bytes(data)
    code = _LONG_CHARARRAY if type is Atom.CHARARRAY else code
    return bytes([code]) + _INT.pack(len(data)) + bytes(data)
