"""BinStorage, Parquet, Avro and JSON: formats that keep types."""

import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import polars as pl
import pytest

from pigstream import PigstreamError

PIGS_BINARY = Path(__file__).parents[1] / "pig/data/files/binary"
FIELDS = """(ok:boolean, i:int, l:long, f:float, d:double, s:chararray, b:bytearray,
    t:(n:int, s:chararray), one:{(n:int)}, two:{(n:int, t:(s:chararray))}, m:map[int])"""
ROWS = [
    "true\t-1\t5000000000\t1.1\t2.5E10\té\tx\t(1,a)\t{(1),(2)}\t{(1,(a))}\t[k#1]",
    "false\t0\t0\t0.0\t-0.0\ts\ty\t(,)\t{}\t{}\t[]",
    "\t" * 10,
]


@pytest.mark.parametrize("stream", ["", "USING FileStream()"])
@pytest.mark.parametrize(
    ("storer", "loader"),
    [
        ("BinStorage()", "BinStorage()"),
        ("BinStorage()", f"BinStorage() AS {FIELDS}"),
        ("ParquetStorage()", "ParquetStorage()"),
        ("ParquetStorage()", f"FileStream('format=parquet') AS {FIELDS}"),
        ("parquet.pig.ParquetStorer()", "org.apache.parquet.pig.ParquetLoader()"),
        ("AvroStorage()", "AvroStorage()"),
        ("JsonStorage()", "JsonLoader()"),
        ("JsonStorage()", f"FileStream('format=json') AS {FIELDS}"),
        ("CsvStorage()", f"CsvStorage() AS {FIELDS}"),
        ("PigStorage('|', '-schema')", "PigStorage('|')"),
    ],
    ids=lambda text: text.partition(" ")[0],
)
def test_what_is_stored_is_loaded_again(work, stream, storer, loader):
    work.write("in", "\n".join(ROWS).encode())
    work.run(f"a = LOAD 'in' {stream} AS {FIELDS}; STORE a INTO 'stored' USING {storer};")
    work.run(f"a = LOAD 'stored' USING {loader}; STORE a INTO 'out';")
    assert work.lines() == (ROWS[:-1] if "Csv" in storer else ROWS)  # CSV skips a blank row


@pytest.mark.parametrize("function", ["BinStorage", "ParquetStorage", "AvroStorage", "CsvStorage"])
def test_no_rows(work, function):
    work.write("in", b"")
    work.run(f"a = LOAD 'in' AS (n:int); STORE a INTO 'stored' USING {function}();")
    work.run(f"a = LOAD 'stored' USING {function}(); STORE a INTO 'out';")
    assert work.lines() == [] and (work.folder / "out/_SUCCESS").exists()


def test_bin_storage_writes_the_bytes_that_pig_wrote(work):
    work.run(f"""
        a = LOAD '{PIGS_BINARY}' USING BinStorage() AS (t:(n:int, s:chararray),
            b:{{(n:int, s:chararray)}}, m:map[], n:int, l:long, f:float, d:double, ok:boolean,
            at:datetime, big:biginteger, exact:bigdecimal, s:chararray, nothing);
        STORE a INTO 'out' USING BinStorage();
    """)
    part = "part-m-00000"
    assert (work.folder / "out" / part).read_bytes() == (PIGS_BINARY / part).read_bytes()


@pytest.mark.parametrize("function", ["BinStorage", "ParquetStorage", "AvroStorage"])
@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: b"text\n"])
def test_a_damaged_file_is_named(work, function, damage):
    work.write("in", [(n, "text") for n in range(100)])
    work.run(f"a = LOAD 'in' AS (n:int, s:chararray); STORE a INTO 'stored' USING {function}();")
    (part,) = (work.folder / "stored").glob("part-*")
    part.write_bytes(damage(part.read_bytes()))
    with pytest.raises(PigstreamError, match=f"cannot read .*stored/{part.name}"):
        work.run(f"a = LOAD 'stored' USING {function}(); STORE a INTO 'out';")


def test_parquet_columns_go_by_name_and_files_may_differ(work):
    old = {"User Id": [1], "day": [date(2024, 2, 29)], "tags": [["a", "b"]], "size": ["12"]}
    new = {"price": [Decimal("1.50")], "user_id": pl.Series([2], dtype=pl.UInt8)}
    for name, columns in {"in/1": old, "in/2": new}.items():
        pl.DataFrame(columns).write_parquet(work.write(name, b""))
    work.run("""
        a = LOAD 'in' USING ParquetStorage() AS (price, user_id, day, tags, size:int);
        b = FOREACH a GENERATE price, user_id * 2, day, tags, size + 1;
        STORE b INTO 'out';
    """)
    assert work.lines() == ["\t2\t2024-02-29T00:00:00.000Z\t{(a),(b)}\t13", "1.50\t4\t\t\t"]
    with pytest.raises(PigstreamError, match=r"(?s)has no column prize.*did you mean price"):
        work.run("a = LOAD 'in' USING ParquetStorage() AS (prize:double); DUMP a;")


def test_parquet_stands_in_for_topics(work):
    times = [datetime(2024, 1, 1, 0, 0, second, tzinfo=UTC) for second in (1, 0, 1)]
    pl.DataFrame({"ts": times, "k": ["a", "b", "c"]}).write_parquet(work.write("in", b""))
    script = """
        a = LOAD 'a' USING KafkaLoader('format=json') AS (k:chararray);
        b = FOREACH (GROUP a ALL) GENERATE BATCH_START() AS at, COUNT(a) AS n;
        STORE b INTO 'b' USING KafkaStorage('format=json');
    """
    work.run(script, bind={"a": "in,format=parquet,time=ts", "b": "out,format=parquet"})
    rows = pl.read_parquet(work.folder / "out/*.parquet")
    assert rows.to_dicts() == [{"at": times[1], "n": 1}, {"at": times[0], "n": 2}]


def write_avro(work, name, fields, records):
    fields = [
        field if isinstance(field, dict) else {"name": field[0], "type": field[1]}
        for field in fields
    ]
    data = io.BytesIO()
    fastavro.writer(data, {"type": "record", "name": "r", "fields": fields}, records, "snappy")
    work.write(name, data.getvalue())


def test_avro_of_other_programs(work):
    moment = {"type": "long", "logicalType": "timestamp-millis"}
    point = {"type": "record", "name": "point", "fields": [{"name": "at", "type": moment}]}
    fields = [
        ("kind", {"type": "enum", "name": "kind", "symbols": ["A", "B"]}),
        ("either", ["null", "int", "string"]),
        ("words", {"type": "array", "items": "string"}),
        ("first", point),
        ("second", ["null", "point"]),
    ]
    record = {"kind": "B", "either": 7, "words": ["x"], "first": {"at": 5}, "second": {"at": 6}}
    write_avro(work, "in/1", fields, [record])
    added = {"name": "added", "type": "int", "default": 9}
    write_avro(work, "in/2", [*fields, added], [record | {"either": "s", "added": 1}])
    work.run("a = LOAD 'in' USING AvroStorage(); STORE a INTO 'out';")
    assert work.lines() == ["B\t7\t{(x)}\t(5)\t(6)\t9", "B\ts\t{(x)}\t(5)\t(6)\t1"]


def test_avro_that_holds_itself_is_refused(work):
    write_avro(work, "in", [("next", ["null", "r"])], [{"next": None}])
    with pytest.raises(PigstreamError, match="holds itself"):
        work.run("a = LOAD 'in' USING AvroStorage(); STORE a INTO 'out';")


def test_avro_is_stored_with_a_given_schema(work):
    fields = [
        {"name": "id", "type": "long"},
        {"name": "tags", "type": {"type": "array", "items": "string"}},
    ]
    schema = json.dumps({"type": "record", "name": "r", "fields": fields})
    script = (
        f"a = LOAD 'in' AS (n:int, b:{{(s)}}); STORE a INTO '%s' USING AvroStorage('{schema}');"
    )
    work.write("in", [(1, "{(a),(b)}")])
    work.run(script % "out")
    with (work.folder / "out/part-m-00000.avro").open("rb") as file:
        assert list(fastavro.reader(file)) == [{"id": 1, "tags": ["a", "b"]}]
    work.write("in", [(None, "{}")])
    with pytest.raises(PigstreamError, match="a row does not fit the Avro schema"):
        work.run(script % "other")
