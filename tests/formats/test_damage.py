"""In every format, a record means the same among others as it does alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream.connectors import formats
from pigstream.connectors.formats import format_of
from pigstream.model.endpoints import Endpoints
from tests.support.records import compiled, decoded, record
from tests.support.registry import serving

FIELDS = "text:chararray, n:int, items:{(item:long)}"
AVRO = record("R", text=["null", "string"], n="long", items={"type": "array", "items": "long"})
PROTO = 'syntax = "proto3"; message R { string text = 1; int64 n = 2; repeated int64 items = 3; }'

ROWS = st.fixed_dictionaries(
    {
        "text": st.text('ab é"{[,\\', max_size=5),
        "n": st.integers(-(1 << 33), 1 << 33),
        "items": st.lists(st.integers(-300, 300), max_size=3),
    }
)
# Where to cut, how much to take out there, and what to put in.
DAMAGE = st.none() | st.tuples(
    st.integers(0, 40), st.sampled_from([0, 1, 99]), st.binary(max_size=3)
)


@pytest.fixture(scope="module")
def kinds():
    with serving() as registry:
        message = compiled(r=PROTO)("R")
        first = registry.avro(AVRO, "a")
        second = registry.avro(record("R", n=["int", "long", "string"], text="string"), "a")
        head = registry.protobuf(message(), "p")
        writers = {
            "avro": lambda row: (first if row["n"] % 4 else second)(row),
            "protobuf": lambda row: head + message(**row).SerializeToString(),
            "json": lambda row: json.dumps(row, indent=row["n"] % 2 or None).encode(),
            "tsv": lambda row: f"{row['text']}\t{row['n']}".encode(),
            "csv": lambda row: '"{}",{}'.format(row["text"].replace('"', '""'), row["n"]).encode(),
            "raw": lambda row: row["text"].encode(),
        }
        yield {name: (registry.format(name), write) for name, write in writers.items()}


@pytest.mark.parametrize("name", ["avro", "protobuf", "json", "tsv", "csv", "raw"])
@settings(max_examples=25)
@given(cases=st.lists(st.tuples(ROWS, DAMAGE), min_size=2, max_size=10))
def test_damage_stays_within_its_record(kinds, name, cases):
    format, write = kinds[name]
    fields = FIELDS.split(",")[0] if name == "raw" else FIELDS
    records = []
    for row, damage in cases:
        at, cut, put = damage or (0, 0, b"")
        data = write(row)
        at %= len(data) + 1
        records.append(data[:at] + put + data[at + cut :])
    together = decoded(format, records, fields)
    assert together == [decoded(format, [each], fields)[0] for each in records]
    for (row, damage), found in zip(cases, together, strict=True):
        if damage is None:
            assert isinstance(found, tuple) and (found[0] or "") == row["text"]


VALUES = st.sampled_from(
    [None, True, 0, -7, 1 << 31, 1 << 70, 1.5, 1e300, "", "12", "1,234", "no", [1], {"a": 1}]
)


@pytest.mark.parametrize("type", ["int", "long", "float", "double", "boolean", "chararray"])
@settings(max_examples=15)
@given(values=st.lists(VALUES, min_size=2, max_size=6))
def test_json_values_of_mixed_types_convert_as_they_do_in_a_tuple_or_alone(type, values):
    records = [json.dumps({"v": value, "t": {"v": value}}).encode() for value in values]
    format, fields = format_of({"format": "json"}), f"v:{type}, t:(v:{type})"
    together = decoded(format, records, fields)
    assert together == [decoded(format, [each], fields)[0] for each in records]
    for value, row in zip(values, together, strict=True):
        assert isinstance(value, str) or row[0] == row[1][0]


def nested(depth):
    return b'{"n": 1, "other": %b}' % (b"[" * (depth - 1) + b"]" * (depth - 1))


@pytest.mark.parametrize("neighbour", [b'{"n": 1}', b"\0[\0"])
def test_json_nests_a_hundred_deep_whether_or_not_the_field_is_read(neighbour):
    wide = json.dumps({"n": 1, "a": [[]] * 200, "b": '\\"' + "[" * 200}).encode()
    records = [neighbour, nested(100), wide, nested(101), nested(500_000)]
    deep = "the record is nested more than 100 deep"
    assert decoded(format_of({"format": "json"}), records, "n:int")[1:] == [(1,), (1,), deep, deep]


@pytest.mark.parametrize("name", ["json", "tsv", "csv", "raw", "avro", "protobuf"])
def test_a_record_past_the_size_limit(name):
    format = format_of({"format": name}, Endpoints(), "t")
    small, large = decoded(format, [b"{}", b" " * (formats.LONGEST_RECORD + 1)], "a:chararray")
    assert large == "the record is over the limit of 16 MiB"
    assert [small] == decoded(format, [b"{}"], "a:chararray")
