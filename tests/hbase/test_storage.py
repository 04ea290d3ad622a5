"""HBaseStorage on real HBase. load.json has what Apache Pig makes of store.pig and load.pig."""

import json
import random
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import pytest

import pigstream
from pigstream.api import compile_script
from pigstream.model.errors import JobError, ScriptError
from tests.pig import oracle
from tests.support import services
from tests.support.proxy import Proxy

HERE = Path(__file__).resolve().parent


@pytest.fixture
def new_table(hbase):
    with hbase.connect() as connection:

        def new_table():
            connection.create_table(name := f"t{uuid.uuid4().hex}", {"f": {}, "g": {}})
            return connection.table(name)

        yield new_table


def cells(table):
    return {key.hex(): {c.decode(): v.hex() for c, v in row.items()} for key, row in table.scan()}


def outcome(new_table, out, run):
    """What the scripts leave in files and in tables."""
    tables = {name: new_table() for name in "tbm"}
    names = {name: table.name.decode() for name, table in tables.items()}
    for script in ("store.pig", "load.pig"):
        run(HERE / script, {"data": HERE / "rows.tsv", "out": out, **names})
    return oracle.outputs(out) | {name: cells(table) for name, table in tables.items()}


def test_tables_are_stored_and_loaded_as_by_pig(work, hbase, new_table):
    def run(script, params):
        pigstream.run(script, params=params, hbase=hbase.address)

    assert outcome(new_table, work.folder / "out", run) == oracle.expected(HERE / "load.pig")


@pytest.mark.slow
def test_pig_gives_the_recorded_outcome(work, hbase, new_table):
    def run(script, params):
        *java, classpath = services.pig_java()
        extra = services.jars(services.PIG_HBASE, excluded=["*:*"]), services.jars(services.HBASE)
        path = ":".join([str(hbase.folder), classpath, *(f"{folder}/*" for folder in extra)])
        quick = ["-Dmapreduce.client.completion.pollinterval=20", "-Dpig.jobcontrol.sleep=20"]
        values = [part for name, value in params.items() for part in ("-p", f"{name}={value}")]
        command = [*java, path, "-XX:TieredStopAtLevel=1", "org.apache.pig.Main", *quick]
        done = subprocess.run([*command, "-x", "local", *values, script], stderr=-1)
        assert done.returncode == 0, done.stderr.decode()[-3000:]

    found = outcome(new_table, work.folder / "out", run)
    work.write("load.json", json.dumps(found, indent=0, ensure_ascii=False) + "\n")
    assert found == oracle.expected(HERE / "load.pig")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_load_that_is_cut_midway_misses_and_repeats_nothing(work, hbase, new_table, moment):
    table, keys = new_table(), [f"{number:05}" for number in range(12_000)]
    work.write("in", [(key, 1) for key in keys])
    storage = f"'{table.name.decode()}' USING HBaseStorage('f:n', '-loadKey')"
    with closing(Proxy(hbase.address)) as proxy:
        proxy.cut_once("mutateRowsTs", moment)
        work.run(f"a = LOAD 'in'; STORE a INTO {storage};", hbase=proxy.address)
        proxy.cut_once("scannerGetList", moment, skip=8)
        work.run(f"a = LOAD {storage}; STORE a INTO 'out';", hbase=proxy.address)
    assert work.lines() == [f"{key}\t1" for key in keys]
    assert proxy.cuts.total() == 2 and proxy.calls["mutateRowsTs"] < 6


def test_a_stream_joins_a_side_table_and_its_last_change_to_a_key_wins(work, hbase, new_table):
    side, out, rng, expected = new_table(), new_table(), random.Random(5), {}
    for key in "abcdef":
        side.put(key, {"f:name": key.upper()})
    for batch in range(4):
        rows = [(rng.choice("abcdef"), 50 * batch + n, rng.random() < 0.3) for n in range(50)]
        work.write(f"in/{batch}", [*rows, (None, 0, False)])
        for key, n, gone in rows:
            expected[key] = None if gone else {b"f:n": b"%d" % n, b"g:name": key.upper().encode()}
    script = f"""
        rows = LOAD 'in' USING FileStream() AS (k:chararray, n:int, gone:boolean);
        names = LOAD 'hbase://{side.name.decode()}' USING HBaseStorage('f:name', '-loadKey')
            AS (k:chararray, name:chararray);
        named = FOREACH (JOIN rows BY k LEFT, names BY k) GENERATE rows::k, gone, n, name;
        sorted = ORDER named BY n;
        STORE sorted INTO 'hbase://{out.name.decode()}'
            USING HBaseStorage('f:n g:name', '-includeTombstone');
    """
    state = f"hbase://{hbase.address}/{uuid.uuid4().hex}"  # which is then HBaseStorage's gateway
    assert work.run(script, name="job", state=state)["rejected"] == 4
    assert dict(out.scan()) == {key.encode(): row for key, row in expected.items() if row}


def test_keys_are_bytes_and_what_is_missing_is_named(work, hbase, new_table, monkeypatch):
    monkeypatch.setenv("PIGSTREAM_HBASE", hbase.address)
    table = new_table()
    name = table.name.decode()
    for number, key in enumerate([b"\x01", b"\xfe'", b"\xff", b"\xff\x00"]):
        table.put(key, {"f:n": str(number)})
    load = "a = LOAD '{}' USING HBaseStorage('{}', '{}') AS (n:int); STORE a INTO 'out';".format
    for script, message in {
        load(name[:-1], "f:n", ""): f"job.pig:1.*has no table {name[:-1]}(?s:.*)mean {name}",
        load(name, "x:n", ""): "has no column family x",
    }.items():
        with pytest.raises(JobError, match=message):
            work.run(script)
    work.run(load(name, "f:n", r"-gt \\x01 -lte \\xFF"))
    assert work.lines() == ["1", "2"]
    for row, message in {"\t1": "key is null", "k\t1\t2": "more than the key and 1 col"}.items():
        work.write("in", row.encode())
        with pytest.raises(JobError, match=message):
            work.run(f"a = LOAD 'in'; STORE a INTO '{name}' USING HBaseStorage('f:n');")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("b = LOAD 't' USING HBaseStorage()", "takes a list of columns"),
        ("b = LOAD 't' USING HBaseStorage(' ')", "at least one column"),
        ("b = LOAD 't' USING HBaseStorage(':a')", "has no family"),
        ("b = LOAD 'hbase://h:1/t' USING HBaseStorage('f:a')", "--hbase HOST:PORT"),
        ("b = LOAD 't' USING HBaseStorage('f:a', '-loadkey')", "did you mean -loadKey"),
        ("b = LOAD 't' USING HBaseStorage('f:a', '-gt -lt a')", "-gt needs a value"),
        ("b = LOAD 't' USING HBaseStorage('f:a', '-limit x')", "whole number"),
        ("b = LOAD 't' USING HBaseStorage('f:a', '-regex (')", "pattern|regular"),
        ("b = LOAD 't' USING HBaseStorage('f:a', '-caster Mine')", "no caster Mine"),
        ("b = LOAD 't' USING HBaseStorage('f:*') AS (n:int)", "is a map of columns"),
        ("STORE a INTO 't' USING HBaseStorage('f:a')", "is given 3 fields"),
        ("STORE a INTO 't' USING HBaseStorage('f:a g:*')", "need a map"),
        ("STORE a INTO 't' USING HBaseStorage('f:a', '-includeTimestamp')", "cannot be int"),
        ("STORE a INTO 't' USING HBaseStorage('f:a f:b', '-caster HBaseBinaryConverter')", "datet"),
    ],
)
def test_a_wrong_script_is_refused_without_hbase(work, statement, message):
    script = work.write("job.pig", f"a = LOAD 'in' AS (k, n:int, t:datetime);\n{statement};")
    with pytest.raises(ScriptError, match=f"job.pig:2(?s:.*)({message})"):
        compile_script(script)
