"""Avro records as confluent-kafka's serializer frames them."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference

from pigstream import PigstreamError
from pigstream.connectors.formats.avro_bodies import Bodies
from tests.support.records import decoded, encoded, record

NOON = datetime(2024, 5, 6, 12, 0, 0, 123000, UTC)
ORDER = record(
    "Order",
    id="long",
    note=["string", "null"],
    state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]},
    buyer=["null", record("Buyer", name="string", age="int")],
    lines={"type": "array", "items": record("Line", sku="string", count="int")},
    tags={"type": "array", "items": "string"},
    sizes={"type": "map", "values": ["null", "double"]},
    at={"type": "long", "logicalType": "timestamp-micros"},
    day={"type": "int", "logicalType": "date"},
    price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    code={"type": "fixed", "name": "Code", "size": 2},
    seller=["null", "Buyer"],
)
FULL = {
    **{"id": 1 << 40, "note": "né", "state": "PAID", "buyer": {"name": "Al", "age": 3}},
    **{"lines": [{"sku": "a", "count": 1}, {"sku": "b", "count": 2}], "tags": ["x", "y"]},
    **{"sizes": {"w": 1.5, "h": None}, "at": NOON, "day": date(1969, 12, 31)},
    **{"price": Decimal("-12.50"), "code": b"\xff\0", "seller": None},
}
BARE = FULL | {"note": None, "buyer": None, "lines": [], "tags": [], "sizes": {}}


@pytest.fixture(params=["columns", "objects"])
def write(request, registry):
    """A union that Polars cannot hold sends a whole schema through fastavro."""

    def serializer(schema, **options):
        if request.param == "objects":
            odd = {"name": "odd", "type": ["null", "int", "string"], "default": None}
            schema = schema | {"fields": [*schema["fields"], odd]}
        return registry.avro(schema, **options)

    return serializer


@pytest.mark.parametrize(
    ("field", "full", "bare"),
    [
        ("id:long", 1 << 40, ...),
        ("id:int", None, ...),
        ("id:double", 2.0**40, ...),
        ("id:chararray", str(1 << 40), ...),
        ("note:chararray", "né", None),
        ("note", "né".encode(), None),
        ("note:int", None, ...),
        ("state:chararray", "PAID", ...),
        ("buyer:(age:long, height:int, name:chararray)", (3, None, "Al"), None),
        ("buyer:chararray", '{"name":"Al","age":3}', None),
        ("buyer:map[]", {"name": "Al", "age": 3}, None),
        ("lines:{(count:int, sku:chararray)}", [(1, "a"), (2, "b")], []),
        ("lines:{(count:int)}", [(1,), (2,)], []),
        ("tags:{(tag:chararray)}", [("x",), ("y",)], []),
        ("sizes:map[double]", {"w": 1.5, "h": None}, {}),
        ("sizes:map[]", {"w": 1.5, "h": None}, {}),
        ("at:datetime", NOON, ...),
        ("at:long", 1714996800123, ...),
        ("at:chararray", "2024-05-06T12:00:00.123Z", ...),
        ("day:datetime", datetime(1969, 12, 31, tzinfo=UTC), ...),
        ("price:bigdecimal", Decimal("-12.50"), ...),
        ("price:double", -12.5, ...),
        ("code", b"\xff\0", ...),
        ("seller:(name:chararray, age:int)", None, ...),
        ("absent:{(a:int, b:int)}", None, ...),
    ],
)
def test_each_type(registry, write, field, full, bare):
    records = map(write(ORDER), [FULL, BARE, FULL])
    expected = [(full,), (full if bare is ... else bare,), (full,)]
    assert decoded(registry.format("avro"), records, field) == expected


def test_schemas_of_several_ages_in_one_chunk(registry, write):
    old = write(record("R", name="string", n="int", gone="int", at=record("At", x="int")))
    new = write(
        record(
            "R",
            at=record("At", y=("double", {"default": 2}), x="long"),
            n="double",
            title=("string", {"aliases": ["name"]}),
            tags=({"type": "array", "items": "string"}, {"default": ["t"]}),
            unit=(["string", "null"], {"default": "kg"}),
        )
    )
    first = old({"name": "a", "n": 1, "gone": 7, "at": {"x": 1}})
    second = new({"title": "b", "n": 2.5, "at": {"x": 2, "y": 0.5}, "tags": [], "unit": None})
    fields = "n:double, gone:int, at:(x:long, y:double), tags:{(t:chararray)}, unit:chararray"
    rows = [("a", 1, 7, (1, 2.0), [("t",)], "kg"), ("b", 2.5, None, (2, 0.5), [], None)]
    for name in ("name", "title"):
        schema = f"{name}:chararray, {fields}"
        assert decoded(registry.format("avro"), [first, second] * 2, schema) == rows * 2


def test_unions_and_references(registry):
    point = record("Point", x="int") | {"namespace": "geo"}
    registry.client.register_schema("point", Schema(json.dumps(point), "AVRO"))
    schema = record(
        "R", v=["null", "long", "string", "geo.Point", {"type": "map", "values": "int"}]
    )
    write = registry.avro(schema, references=[SchemaReference("geo.Point", "point", 1)])
    records = [write({"v": v}) for v in (5, "6", None, {"x": 1}, {"k": 2})]
    assert decoded(registry.format("avro"), records, "v:int, v2:int")[:4] == [
        (n, None) for n in (5, 6, None, None)
    ]
    assert decoded(registry.format("avro"), records, "v:chararray") == [
        (text,) for text in ("5", "6", None, '{"x":1}', '{"k":2}')
    ]
    assert decoded(registry.format("avro"), records[2:4], "v:(x:int)") == [(None,), ((1,),)]


def test_a_topic_of_several_kinds_of_event(registry):
    write = registry.avro([record("Click", page="string"), record("Sale", page="string", n="int")])
    records = [write(("Click", {"page": "a"})), write(("Sale", {"page": "b", "n": 2}))]
    rows = decoded(registry.format("avro"), records, "page:chararray, n:int")
    assert rows == [("a", None), ("b", 2)]


def test_a_type_that_holds_itself_is_read_to_a_limit(registry):
    head = registry.avro(record("Node", n="int", next=["null", "Node"]))({"n": 0, "next": None})[:5]
    records = [head + b"\x02\x02" * (depth - 1) + b"\x04\0" for depth in (2, 32, 33, 400_000)]
    rows = decoded(registry.format("avro"), records, "next:(n:int)")
    assert rows[:2] == [((2,),), ((1,),)]
    assert all("over 32 records deep" in reason for reason in rows[2:])


def test_each_damaged_record_is_one_reject(registry, write):
    good = write(record("R", text="string", n="long"))({"text": "abc", "n": 1})
    nothing = record("N", items={"type": "array", "items": "null"})
    cases = {
        b"": "too short",
        good[:3]: "too short",
        b"{}" + good: "magic byte is 123",
        b"\0\0\0\1\0" + good[5:]: "schema 256: it is unknown",
        b"\0\xff\0\0\0": "too large",
        good[:5]: "ends too soon",
        good[:-1]: "ends too soon",
        good + b"\0": "1 bytes are left over",
        good + good: "left over",
        good.replace(b"abc", b"a\xffc"): "not UTF-8",
        good[:5] + b"\xfe" * 8 + b"\x01": "ends too soon",
        registry.avro({"type": "string"}, "other")("x"): "has no fields",
        registry.avro(nothing, "other")({"items": []}): "hold nothing",
    }
    records = [each for bad in cases for each in (bad, good)]
    rows = decoded(registry.format("avro"), records, "text:chararray, n:int")
    assert rows[1::2] == [("abc", 1)] * len(cases)
    for reason, expected in zip(rows[::2], cases.values(), strict=True):
        assert expected in reason


def test_damage_is_found_without_decoding_each_record(registry, monkeypatch):
    good = registry.avro(record("R", text="string"))({"text": "abc"})
    singly, one_by_one = [], Bodies._one_by_one

    def counted(self, records, rows):
        singly.extend(rows)
        return one_by_one(self, records, rows)

    monkeypatch.setattr(Bodies, "_one_by_one", counted)
    records = [good] * 9000 + [good[:-1]] + [good] * 7000
    rows = decoded(registry.format("avro"), records, "text:chararray")
    assert rows.count(("abc",)) == 16_000 and "ends too soon" in rows[9000]
    assert len(singly) < 100


def test_confluents_deserializer_reads_what_is_written(registry):
    schema = (
        "n:int, at:datetime, d:bigdecimal, b:{(x:int, y:chararray)}, m:map[], t:(raw:bytearray)"
    )
    rows = [(1, NOON, Decimal("1.50"), [(1, "a"), None], {"k": 2}, (b"\xff",)), (None,) * 6]
    records = encoded(registry.format("avro", "out"), rows, schema)
    bag = [{"x": 1, "y": "a"}, {"x": None, "y": None}]
    assert list(map(registry.from_avro, records)) == [
        {"n": 1, "at": NOON, "d": "1.50", "b": bag, "m": {"k": "2"}, "t": {"raw": b"\xff"}},
        dict.fromkeys(["n", "at", "d", "b", "m", "t"]),
    ]
    registered = json.loads(registry.client.get_latest_version("out-value").schema.schema_str)
    assert all(field["default"] is None for field in registered["fields"])


def test_a_time_past_the_years_of_pythons_datetime_is_written(registry):
    format, far = registry.format("avro"), 1_700_000_000_000_000
    records = encoded(format, [(far, [(far,)])], "at:datetime, b:{(at:datetime)}")
    assert decoded(format, records, "at:long, b:{(at:long)}") == [(far, [(far,)])]


COPY = """
    a = LOAD 'orders' USING KafkaLoader('format=avro', 'time=at') AS (id:long, tags:{(tag)});
    b = FOREACH a GENERATE BATCH_START() AS at, id, SIZE(tags) AS tags;
    STORE b INTO 'out' USING JsonStorage();
"""


def container(rows, codec="null"):
    fastavro.writer(file := io.BytesIO(), ORDER, rows, codec=codec, sync_interval=200)
    return file.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy"])
def test_a_topic_bound_to_container_files(work, codec):
    work.write("in/1.avro", container([FULL | {"id": n} for n in range(30)], codec))
    work.write("in/2.avro", container([], codec))
    work.run(COPY, bind={"orders": "in"})
    rows = sorted(work.objects(), key=lambda row: row["id"])
    assert rows == [{"at": "2024-05-06T12:00:00.000Z", "id": n, "tags": 2} for n in range(30)]


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: b"{}\n"])
def test_a_damaged_container_file_is_named(work, damage):
    work.write("in.avro", damage(container([FULL] * 9)))
    with pytest.raises(PigstreamError, match=r"cannot read .*in\.avro as Avro"):
        work.run(COPY, bind={"orders": "in.avro"})
