"""PigStorage, and what all loaders and storers share: locations, compression and folders."""

import bz2
import gzip
import re
import tempfile
import uuid
from pathlib import Path

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pigstream import PigstreamError
from pigstream.connectors.catalog import Catalog
from pigstream.connectors.files import lines
from pigstream.connectors.storage.text import PigTable
from pigstream.model.connectors import OutputExists, Wanted
from pigstream.model.endpoints import Endpoints
from pigstream.model.types import Atom, Field, Ragged

COPY = "a = LOAD '{}' USING PigStorage(); STORE a INTO '{}' USING PigStorage('\\t', '{}');"
PIECES = [
    b"\t",
    b"\n",
    b"\r",
    b"\r\n",
    b"a",
    b'"',
    b" ",
    b"\0",
    "é".encode(),
    b"\xff",
    b"x^",
    b"\xef\xbb\xbf",
]


def copy(work, source="in", target="out", options=""):
    work.run(COPY.format(source, target, options))


@given(st.lists(st.sampled_from(PIECES)).map(b"".join), st.integers(3, 20))
def test_any_bytes_are_cut_as_hadoop_cuts_them(data, block):
    records = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    rows = [[field or None for field in record.split(b"\t")] for record in records]
    padded = [[*row, None, None] for row in rows]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block)
        Path(folder, "in").write_bytes(data)
        table = PigTable(folder, [])
        whole = table.scan([Wanted("row", 0, None, Ragged(Atom.BYTES))]).collect()
        some = table.scan([Wanted("a", 0, "a", Atom.CHARARRAY), Wanted("c", 2, "c", Atom.BYTES)])
        assert whole["row"].to_list() == rows
        expected = [(row[0] and row[0].decode(errors="replace"), row[2]) for row in padded]
        assert some.collect().rows() == expected


def test_files_keep_their_order_however_each_is_read(work):
    work.write("in/1", b"a\n")
    work.write("in/2.gz", gzip.compress(b"b\n") + gzip.compress(b"c"))
    work.write("in/3", b"d\re\r")
    work.write("in/4", b"f\n")
    copy(work)
    assert work.lines() == list("abcdef")


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2)])
def test_a_suffix_asks_for_compression(work, suffix, module):
    work.write("in", b"a\t1\n\xff\n")
    copy(work, target=f"out{suffix}")
    part = work.folder / f"out{suffix}" / f"part-m-00000{suffix}"
    assert module.decompress(part.read_bytes()) == b"a\t1\n\xff\n"


@pytest.mark.parametrize(
    ("function", "switch", "codec", "part"),
    [
        ("PigStorage", "output.compression.enabled", "output.compression.codec", "part-m-00000.gz"),
        ("PigStorage", "mapred.output.compress", "mapred.output.compression.codec", "part-m-00000"),
        (
            "JsonStorage",
            "mapred.output.compress",
            "mapred.output.compression.codec",
            "part-m-00000.gz",
        ),
    ],
)
def test_settings_ask_for_compression(work, function, switch, codec, part):
    work.write("in", "a\n")
    field = Field("x", Atom.CHARARRAY)
    settings = {switch: "true", codec: "org.apache.hadoop.io.compress.GzipCodec"}
    sink = Catalog(Endpoints(), {}, settings).sink("out", function, [])
    rows = PigTable("in", []).scan([Wanted(field.column, 0, "x", field.type)])
    sink.write_all(rows.with_columns(**sink.encode((field,))))
    assert [file.name for file in (work.folder / "out").glob("part*")] == [part]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("in.gz", b"plain text"),
        ("in.gz", gzip.compress(b"row\n" * 1000)[:-10]),
        ("in.bz2", bz2.compress(b"row\n" * 1000)[:-10]),
        ("in.snappy", b"anything"),
    ],
    ids=["not gzip", "short gzip", "short bzip2", "snappy"],
)
def test_corrupt_input_is_named_and_leaves_nothing_behind(work, name, data):
    work.write(name, data)
    with pytest.raises(PigstreamError, match=rf"^\S+ cannot read \S+{re.escape(name)}: "):
        copy(work, name, "new/folder/out")
    assert {path.name for path in work.folder.iterdir()} == {name, "job.pig"}


def test_a_line_past_the_limit_is_refused(work, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 1 << 20)
    work.write("in", b"x" * (2 << 20))
    with pytest.raises(PigstreamError, match="in has a line longer than the limit of 1 MiB"):
        copy(work)


def test_too_many_alternatives_are_refused(work):
    with pytest.raises(PigstreamError, match="over 10,000 alternatives"):
        copy(work, "{a,b}" * 40)


def test_output_is_replaced_only_on_request_and_only_by_a_whole_one(work):
    work.write("in", "new\n")
    work.write("bad.gz", "new\n")
    work.write("out/part-old", "old\n")
    for options in ("", "-overwrite false"):
        with pytest.raises(OutputExists, match="out already exists"):
            copy(work, options=options)
    with pytest.raises(PigstreamError, match="cannot read"):
        copy(work, "bad.gz", options="-overwrite true")
    assert work.lines() == ["old"]
    copy(work, options="-overwrite true")
    assert work.lines() == ["new"]
    with pytest.raises(OutputExists, match="holds the working folder"):
        copy(work, target=".", options="-overwrite true")


def test_a_stored_schema_is_the_one_that_pig_writes(work):
    pigs = Path(__file__).parents[1] / "pig/data/files/described"
    work.run(
        f"a = LOAD '{pigs}' USING PigStorage(',');"
        "STORE a INTO 'out' USING PigStorage(',', '-schema');"
    )
    for name in (".pig_schema", ".pig_header", "part-m-00000"):
        assert (work.folder / "out" / name).read_bytes() == (pigs / name).read_bytes()


@pytest.mark.parametrize(
    ("using", "complaint"),
    [
        ("PigStorage(',', '-shema')", "did you mean -schema?"),
        ("PigStorage(',', '-schema')", "there is no .pig_schema at in"),
        ("PigStorage(',', '', '')", "write PigStorage(delimiter, options)"),
        ("PigStorage('ab')", "cannot be a delimiter"),
        ("com.example.PigStorage()", "com.example.PigStorage"),
        ("JsonLoader('a:')", "is not a schema"),
    ],
)
def test_mistakes_in_using(work, using, complaint):
    work.write("in", "a\n")
    with pytest.raises(PigstreamError, match=re.escape(complaint)):
        work.run(f"a = LOAD 'in' USING {using}; STORE a INTO 'out';")


@pytest.fixture
def bucket():
    store, name = fsspec.filesystem("memory"), f"memory://{uuid.uuid4().hex}"
    store.pipe({f"{name}/in/a": b"a\t1\n", f"{name}/in/b.gz": gzip.compress(b"b\t2\n")})
    store.pipe({f"{name}/in/_hidden": b"no\n", f"{name}/in/deep/c": b"c\t3\n"})
    yield store, name
    store.rm(name, recursive=True)


def test_urls_are_read_and_written_through_fsspec(work, bucket):
    store, url = bucket
    copy(work, f"{url}/in", f"{url}/out")
    assert store.cat(f"{url}/out/part-m-00000") == b"a\t1\nb\t2\nc\t3\n"
    assert store.exists(f"{url}/out/_SUCCESS")
    with pytest.raises(OutputExists):
        copy(work, f"{url}/in", f"{url}/out")
    copy(work, f"{url}/in/{{?,d*/[a-c]}}", f"{url}/out", "-overwrite true")
    assert store.cat(f"{url}/out/part-m-00000") == b"a\t1\nc\t3\n"


@pytest.mark.parametrize("function", ["ParquetStorage", "AvroStorage", "CsvStorage", "BinStorage"])
def test_other_formats_at_urls(work, bucket, function):
    _, url = bucket
    work.run(
        f"a = LOAD '{url}/in' AS (k:chararray, n:int); STORE a INTO '{url}/x' USING {function}();"
    )
    work.run(f"a = LOAD '{url}/x' USING {function}(); STORE a INTO 'out';")
    assert work.lines() == ["a\t1", "b\t2", "c\t3"]


def test_a_stream_reads_urls_and_compressed_files(work, bucket):
    work.run(f"a = LOAD '{bucket[1]}/in' USING FileStream(); STORE a INTO 'out';")
    assert work.lines() == ["a\t1", "b\t2", "c\t3"]


def test_an_unknown_kind_of_url(work):
    with pytest.raises(PigstreamError, match="cannot open nothing://a/b"):
        copy(work, "nothing://a/b")


def test_a_key_of_multi_storage_is_one_folder_inside_the_output(work):
    work.write("in", [("..", 1), ("../up", 2), ("/root", 3), (".", 4), ("a\0b", 5)])
    work.run("a = LOAD 'in' AS (k, n); STORE a INTO 'deep/out' USING MultiStorage('x', '0');")
    files = (work.folder / "deep").rglob("*-0,000")
    folders = {str(file.parent.relative_to(work.folder / "deep/out")) for file in files}
    assert folders == {"--", "..-up", "-root", "-", "a-b"}


@pytest.mark.parametrize(
    ("using", "data", "rows"),
    [
        (
            "CSVExcelStorage(',', 'YES_MULTILINE')",
            '"€\nlong\n'.encode() + b'\xff",1\n',
            ["€", "long", "\udcff\t1"],
        ),
        (
            "XMLLoader('row')",
            b"<x><row>\n<row>a</row>\nb</row><row>\n</row>",
            ["<row><row>a</row>b</row>", "<row></row>"],
        ),
    ],
)
def test_a_record_may_span_blocks(work, monkeypatch, using, data, rows):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 4)
    work.write("in", data)
    work.run(f"a = LOAD 'in' USING {using}; STORE a INTO 'out';")
    assert work.lines() == rows


def test_pig_dump_writes_tuples(work):
    work.write("in", [("a", 1), (None, 2)])
    work.run("a = LOAD 'in'; STORE a INTO 'out' USING PigDump();")
    assert work.lines() == ["(a,1)", "(,2)"]
