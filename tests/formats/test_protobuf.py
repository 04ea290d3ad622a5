"""Protobuf messages as protoc compiles them and confluent-kafka's serializer frames them."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer

from pigstream import PigstreamError
from pigstream.connectors.formats.protobuf_writing import file_for
from pigstream.connectors.storage.sidecars import written_schema
from tests.support.records import compiled, decoded, encoded, record
from tests.support.registry import value_of

NOON = datetime(2024, 5, 6, 12, 0, 0, 123000, UTC)
PEOPLE = 'syntax = "proto3"; package people; message Buyer { string name = 1; int32 age = 2; }'
ORDERS = """
    syntax = "proto3";
    package shop;
    import "people.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/duration.proto";
    import "google/protobuf/wrappers.proto";
    import "google/protobuf/struct.proto";
    message Ping { int32 id = 1; Ping next = 2; }
    message Order {
      message Line { string sku = 1; int32 id = 2; }
      enum State { NEW = 0; PAID = 1; }
      sint64 id = 1;
      optional string note = 2;
      State state = 3;
      people.Buyer buyer = 4;
      repeated Line lines = 5;
      repeated string tags = 6;
      map<int32, Line> by_place = 7;
      google.protobuf.Timestamp at = 8;
      google.protobuf.Duration took = 9;
      google.protobuf.Int32Value stars = 10;
      oneof payment { string card = 11; int32 cash = 12; }
      uint64 huge = 13;
      google.protobuf.Struct more = 14;
      bytes code = 15;
    }
"""


@pytest.fixture(scope="module")
def types():
    return compiled(people=PEOPLE, orders=ORDERS)


@pytest.mark.parametrize(
    ("field", "full", "empty"),
    [
        ("id:long", -5, 0),
        ("note:chararray", "", None),
        ("state:chararray", "PAID", "NEW"),
        ("buyer:(age:long, height:int, name:chararray)", (3, None, "Al"), None),
        ("buyer:chararray", '{"name":"Al","age":3}', None),
        ("lines:{(id:int, sku:chararray)}", [(1, "a"), (0, "b")], []),
        ("lines:{(sku:chararray)}", [("a",), ("b",)], []),
        ("tags:{(tag:chararray)}", [("x",)], []),
        ("tags:chararray", '["x"]', "[]"),
        ("byPlace:map[(sku:chararray, id:int)]", {"7": ("c", 0)}, {}),
        ("at:datetime", NOON, None),
        ("took:long", -1500, None),
        ("stars:int", 0, None),
        ("card:chararray", None, None),
        ("cash:int", 0, None),
        ("huge:biginteger", (1 << 64) - 1, 0),
        ("huge:long", None, 0),
        ("more:map[]", {"k": "v"}, None),
        ("code", b"\xff", b""),
    ],
)
def test_each_type(registry, types, field, full, empty):
    order = types("shop.Order")(
        **{"id": -5, "note": "", "state": 1, "buyer": {"name": "Al", "age": 3}, "tags": ["x"]},
        **{"lines": [{"sku": "a", "id": 1}, {"sku": "b"}], "by_place": {7: {"sku": "c"}}},
        **{"stars": {}, "cash": 0, "huge": (1 << 64) - 1, "code": b"\xff"},
    )
    order.at.FromDatetime(NOON)
    order.took.FromTimedelta(timedelta(seconds=-1.5))
    order.more["k"] = "v"
    records = map(registry.protobuf, [order, type(order)(), order])
    assert decoded(registry.format("protobuf"), records, field) == [(full,), (empty,), (full,)]


def test_message_indexes_and_schemas_of_several_ages(registry, types):
    later = compiled(ping='syntax = "proto2"; message Ping { optional int64 id = 1; '
                     'optional string sku = 3; }')  # fmt: skip
    messages = [types(f"shop.{name}")(id=1) for name in ("Ping", "Order", "Order.Line")]
    records = [*map(registry.protobuf, [*messages, later("Ping")(id=1 << 40, sku="s")])]
    rows = [(1, None), (1, None), (1, ""), (1 << 40, "s")]
    assert decoded(registry.format("protobuf"), records * 2, "id:long, sku:chararray") == rows * 2


def test_each_damaged_record_is_one_reject(registry, types):
    good = registry.protobuf(types("shop.Order")(id=1, note="abc"))
    deep = ping = types("shop.Ping")()
    for _ in range(150):
        ping = ping.next
    ping.id = 1
    cases = {
        b"": "too short",
        b"\x01" + good[1:]: "magic byte is 1",
        b"\0\0\0\1\0" + good[5:]: "unknown",
        good[:5]: "name no type",
        good[:5] + b"\x02\x08": "name no type",
        good[:5] + b"\x02\x01": "name no type",
        good[:5] + b"\xff" * 50: "name no type",
        good[:-1]: "damaged",
        good + b"\xff": "damaged",
        good.replace(b"abc", b"a\xffc"): "damaged",
        registry.protobuf(deep): "over 100 deep",
        registry.avro(record("R", n="int"), "other")({"n": 1}): "is AVRO, not PROTOBUF",
    }
    records = [each for bad in cases for each in (bad, good)]
    rows = decoded(registry.format("protobuf"), records, "id:int, note:chararray")
    assert rows[1::2] == [(1, "abc")] * len(cases)
    for reason, expected in zip(rows[::2], cases.values(), strict=True):
        assert expected in reason


def test_a_registry_that_gives_only_text_stops_the_job(registry):
    id = registry.client.register_schema("t-value", Schema(PEOPLE, "PROTOBUF"))
    with pytest.raises(PigstreamError, match="format=serialized"):
        decoded(registry.format("protobuf"), [id.to_bytes(5) + b"\0"], "name")


def test_confluents_deserializer_reads_what_is_written(registry):
    schema = "n:int, at:datetime, d:bigdecimal, b:{(x:int)}, m:map[int], t:(raw:bytearray)"
    before = datetime(1969, 1, 1, 0, 0, 0, 5000, UTC)
    rows = [(0, before, Decimal("1.50"), [(1,), (None,)], {"k": 2}, (b"\xff",)), (None,) * 6]
    records = encoded(registry.format("protobuf", "out"), rows, schema)
    n, at, *_ = file_for(written_schema("n:int, at:datetime")).message_type[0].field
    row = compiled(
        row=f"""syntax = "proto3"; import "google/protobuf/timestamp.proto"; message Row {{
            optional int32 n = {n.number}; google.protobuf.Timestamp at = {at.number}; }}"""
    )("Row")
    read = ProtobufDeserializer(row, {}, registry.client)
    first, second = (read(each, value_of("out")) for each in records)
    assert first.HasField("n") and first.at.ToDatetime(UTC) == before
    assert not second.HasField("n") and not second.HasField("at")
    nulls = (None, None, None, [], {}, None)
    assert decoded(registry.format("protobuf"), records, schema) == [rows[0], nulls]
    assert list(registry.subjects) == ["out-value"]


def test_a_fields_number_does_not_depend_on_its_place():
    def numbers(schema):
        return {f.name: f.number for f in file_for(written_schema(schema)).message_type[0].field}

    assert numbers("b:int").items() < numbers("a:int, b:int").items()
    assert numbers("b:int") == {"b": 30430489}


def test_files_need_another_format(work):
    script = "a = LOAD 't' USING KafkaLoader('format=protobuf') AS (n:int); STORE a INTO 'out';"
    work.write("in.json", '{"n": 1}\n')
    with pytest.raises(PigstreamError, match="PATH,format=json"):
        work.run(script, bind={"t": "in.json"})
    work.run(script, bind={"t": "in.json,format=json"})
    assert work.lines() == ["1"]
