"""FileStream's `loader=`, and MultiStorage on a stream."""

import polars as pl
import pytest

import pigstream
from tests.support.workspace import lines_in

NUMBERED = "STORE (FOREACH a GENERATE BATCH_ID(), n) INTO 'out';"


def test_each_file_is_a_batch(work):
    work.write("in/1.xml", "<it>a</it><it>\nb</it>")
    work.write("in/2.xml", "<it>c</it>")
    work.run(f"a = LOAD 'in' USING FileStream('loader=XMLLoader', 'it') AS (n); {NUMBERED}")
    assert work.lines() == ["0\t<it>a</it>", "0\t<it>b</it>", "1\t<it>c</it>"]


@pytest.mark.parametrize(
    ("storer", "loader"),
    [
        ("AvroStorage", "AvroStorage"),
        ("BinStorage", "BinStorage"),
        ("JsonStorage", "JsonLoader"),
        ("ParquetStorer", "ParquetLoader"),
        ("PigStorage", "PigStorage"),
    ],
)
def test_a_renamed_field_that_nothing_else_reads_gives_the_time(work, storer, loader):
    work.write("rows", [(5000, 1), (None, 2), (1000, 3)])
    work.run(f"STORE (LOAD 'rows' AS (ms:long, i:int)) INTO 'in' USING {storer};")
    stream = f"FileStream('time=t', 'loader={loader}')"
    work.run(f"a = LOAD 'in' USING {stream} AS (t:long, n:int); {NUMBERED}", name="job")
    assert work.lines() == ["1\t3", "5\t1"]
    assert [row["reason"] for row in work.rejects()] == ["the time field t is missing"]


def test_a_topic_is_bound_to_a_loaders_files(work):
    work.write("rows", [(7,)])
    work.run("STORE (LOAD 'rows' AS (n:int)) INTO 'in' USING AvroStorage;")
    script = f"a = LOAD 'topic' USING KafkaLoader('format=json') AS (n:int); {NUMBERED}"
    work.run(script, bind={"topic": "in,loader=AvroStorage"})
    assert work.lines() == ["0\t7"]


@pytest.mark.parametrize(
    ("using", "message"),
    [
        ("FileStream('loader=XmlLoder')", "did you mean XMLLoader"),
        ("FileStream('loader=XMLLoader')", r"write XMLLoader\(tag\)"),
        ("FileStream('format=csv', 'loader=TextLoader')", "cannot be used with format="),
        ("FileStream('time=$0', 'loader=TextLoader')", "needs a schema"),
        ("FileStream('loader=ParquetStorage') AS (absent:int)", "absent"),
        ("FileStream('loader=PigStorage', ',', 'time=t') AS (t)", "must come before"),
        ("AvroStorage('', '-schemafile')", "needs a value"),
        ("KafkaLoader('loader=TextLoader')", "unknown option 'loader'"),
    ],
)
def test_a_wrong_loader_is_explained(work, using, message):
    pl.DataFrame({"n": [1]}).write_parquet(work.folder / "in")
    with pytest.raises(pigstream.PigstreamError, match=message):
        work.run(f"a = LOAD 'in' USING {using}; STORE a INTO 'out';")


def test_multi_storage_goes_on_where_it_stopped_and_rejects_a_key_that_is_no_name(work):
    script = """
        a = LOAD 'in' USING FileStream() AS (k:chararray, n:int);
        b = FOREACH a GENERATE REPLACE(k, 'nothing', ''), n;
        STORE b INTO 'out' USING MultiStorage('out', '0');
    """
    work.write("in/1", [("a", 1), ("..", 2), ("nothing", 3), ("x" * 300, 4)])
    work.run(script, name="job")
    work.write("in/2", [("a", 5)])
    work.run(script, name="job")
    folders = {f.name: lines_in(f) for f in (work.folder / "out").glob("*/")}
    assert folders == {"a": ["a\t1", "a\t5"], "--": ["..\t2"]}
    assert len(work.rejects()) == 2
