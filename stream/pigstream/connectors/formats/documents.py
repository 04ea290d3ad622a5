"""JSON files: an object to each line, or an array or a run of objects laid out in any way."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import msgspec
import polars as pl

from pigstream.connectors.files import lines
from pigstream.connectors.formats import names
from pigstream.connectors.formats.json import Json
from pigstream.connectors.formats.text import with_origins
from pigstream.model.connectors import Wanted
from pigstream.model.errors import JobError
from pigstream.model.types import Member

LARGEST_DOCUMENT = 256 << 20
"""Of a file that does not have an object to each line, and so is parsed whole."""

_ROWS = 50_000
_SAMPLE = 100
_DOCUMENT = re.compile(rb"\s*(?:\[\s*[{\]]|\{[ \t]*\n)")
_BETWEEN = re.compile(r"[\s,]*")

Records = tuple[Sequence[int], list[bytes]]
"""The line at which each starts, and its bytes."""


class JsonFiles(Json):
    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        blocks = lines.blocks(file)
        first = next(blocks, b"")
        cut = _objects if _DOCUMENT.match(first) else _filled_lines
        spelled: Sequence[Wanted] = ()
        for numbers, records in cut(chain([first], blocks), file):
            if records:
                if not spelled and len(records) == 1:
                    _refuse_wrapper(records[0], schema, file)
                spelled = spelled or _as_spelled(wanted, records[:_SAMPLE], file)
                yield with_origins(self.decode(records, spelled), records, numbers)


def _keys(record: bytes) -> dict[str, msgspec.Raw]:
    try:
        return msgspec.json.decode(record, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}


def _refuse_wrapper(record: bytes, schema: Sequence[Member], file: Path) -> None:
    """An object that only holds the records would give one row of nulls."""
    keys = _keys(record)
    if all(names.position_of(member.name or "", list(keys), file) is None for member in schema):
        for key, value in keys.items():
            if re.match(rb"\[\s*\{", value):
                hint = f"load them AS ({names.identifier(key, 0)}:{{(FIELDS)}}), and FLATTEN that"
                raise JobError(f"{file} has none of these fields, but has records in {key!r}", hint)


def _as_spelled(wanted: Sequence[Wanted], records: list[bytes], file: Path) -> list[Wanted]:
    """With the names that the file's first records have for them."""
    known = list(dict.fromkeys(key for record in records for key in _keys(record)))
    places = (names.position_of(field.name or "", known, file) for field in wanted)
    pairs = zip(wanted, places, strict=True)
    return [field if place is None else replace(field, name=known[place]) for field, place in pairs]


def _filled_lines(blocks: Iterator[bytes], file: Path) -> Iterator[Records]:
    line = 1
    for block in blocks:
        records = block.splitlines()
        numbers: Sequence[int] = range(line, line := line + len(records))
        if not all(map(bytes.strip, records)):
            numbers = [n for n, record in zip(numbers, records, strict=True) if record.strip()]
            records = list(filter(bytes.strip, records))
        yield numbers, records


def _objects(blocks: Iterator[bytes], file: Path) -> Iterator[Records]:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > LARGEST_DOCUMENT:
            limit = f"the limit of {LARGEST_DOCUMENT >> 20} MiB for one JSON document"
            raise JobError(f"{file} is over {limit}", "write an object to each line")
    found = _values(data.decode(errors="surrogateescape"), file)
    while some := list(islice(found, _ROWS)):
        yield [line for line, _ in some], [record for _, record in some]


def _values(text: str, file: Path) -> Iterator[tuple[int, bytes]]:
    """Those at the top, or in an array at the top."""
    skip = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
    end, line, counted, in_array = 0, 1, 0, False
    while (between := _BETWEEN.match(text, end)) and (start := between.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        if text[start] == "[]"[in_array]:
            end, in_array = start + 1, not in_array
            continue
        try:
            end = skip(text, start)[1]
        except json.JSONDecodeError as error:
            raise JobError(f"{file}:{error.lineno}: this is not JSON: {error.msg}") from error
        except RecursionError as error:
            raise JobError(f"{file}:{line}: this JSON is nested too deeply") from error
        yield line, text[start:end].encode(errors="surrogateescape")
    if in_array:
        raise JobError(f"{file} ends before its JSON array does")
