"""`partition=` and Parquet's types, as DuckDB and Polars read them."""

import json
import os
import resource
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream.connectors.files import hive
from pigstream.model.errors import JobError, ScriptError

ODD = ["a/b", "../..", "..", ".", "", None, "_a", ".b", "US", "us", "null", "NULL", "a=b", "50%2F"]
ODD += ["a b+c", "*?[", "007", "a\\b", "a\nb", "é", "日本"]
ALL = "read_parquet('out/**/*.parquet')"

each_way = pytest.mark.parametrize("load", ["FileStream('loader=BinStorage')", "BinStorage"])


def given_rows(work, rows, schema):
    """As files that can be read with a stream or without."""
    work.write("rows", "".join(f"{json.dumps(row)}\n" for row in rows).encode())
    work.run(f"""a = LOAD 'rows' USING FileStream('format=json') AS ({schema});
        STORE a INTO 'in' USING BinStorage;""")


@each_way
def test_duckdb_polars_and_our_loaders_read_any_value_back(work, load):
    rows = [(value, n) for n, value in enumerate(ODD)]
    given_rows(work, [{"k": k, "n": n} for k, n in rows], "k:chararray, n:int")
    work.run(f"""a = LOAD 'in' USING {load} AS (k:chararray, n:int);
        STORE a INTO 'out' USING ParquetStorage('partition=k');""")
    assert (
        len(list(Path("out").glob("k=*/part-*")))
        == len(list(Path().rglob("*.parquet")))
        == len(ODD)
    )
    assert duckdb.sql(f"SELECT k, n FROM {ALL} ORDER BY n").fetchall() == rows
    assert pl.scan_parquet("out").sort("n").collect().rows() == rows
    for name, ours in {"1": "ParquetStorage()", "2": "FileStream('format=parquet')"}.items():
        work.run(f"""a = LOAD 'out' USING {ours} AS (k:chararray, n:int);
            STORE a INTO '{name}' USING JsonStorage;""")
        assert sorted(work.objects(name), key=lambda row: row["n"]) == [
            {"k": k, "n": n} for k, n in rows
        ]


def test_a_value_that_no_folder_can_spell_is_kept_in_the_files(work):
    values = [b"x" * 300 + b"1", b"x" * 300 + b"2", "é".encode() * 200, b"\xff\x00", b"\xfe"]
    work.write("in", b"".join(value + b"\n" for value in values))
    work.run("STORE (LOAD 'in' AS (k)) INTO 'out' USING ParquetStorage('partition=k');")
    assert len(list(Path("out").glob("k=*"))) == duckdb.sql(f"FROM {ALL}").shape[0] == 5
    files = duckdb.read_parquet("out/*/*.parquet", hive_partitioning=False)
    assert sorted(k for (k,) in files.fetchall()) == sorted(values)


@settings(max_examples=40)
@given(st.one_of(st.binary(max_size=300), st.text(max_size=300).map(str.encode)), st.booleans())
def test_a_value_is_one_plain_name(value, folds_case):
    name = hive.segment("k", value, folds_case)
    assert name.isascii() and name.isprintable() and len(name) <= 255
    assert name.startswith("k=") and not set(name[2:]) & set("/\\=*?[ ")
    spelled = unquote(name[2:], errors="strict")
    if len(value) <= 40:
        assert spelled == value.decode(errors="backslashreplace") or len(name) > 200 or "~" in name


def test_where_case_is_ignored_values_still_have_folders_of_their_own():
    names = {hive.segment("k", value, True).lower() for value in (b"US", b"us", b"Us", b"%55s")}
    assert len(names) == 4


@pytest.mark.parametrize("load", ["FileStream()", "PigStorage()"])
def test_thousands_of_partitions_take_few_open_files(work, load):
    work.write("in", [(n % 1500, n) for n in range(3000)])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (max(map(int, os.listdir("/dev/fd"))) + 50, limits[1])
    )
    try:
        work.run(f"""a = LOAD 'in' USING {load} AS (k:int, n:int);
            STORE a INTO 'out' USING CsvStorage('partition=k');""")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    files = {part.parent.name: part.read_text() for part in Path("out").glob("*/part-*")}
    assert files == {f"k={k}": f"k,n\n{k},{k}\n{k},{k + 1500}\n" for k in range(1500)}


def test_a_partition_is_a_single_named_value(work):
    work.write("in", [("(1)",)])
    with pytest.raises(ScriptError, match="not a single value"):
        work.run("STORE (LOAD 'in' AS (t:(n:int))) INTO 'out' USING JsonStorage('partition=t');")
    with pytest.raises(ScriptError, match="plain name"):
        work.run("""a = FOREACH (LOAD 'in' AS (n:int)) GENERATE n + 1;
            STORE a INTO 'out' USING PigStorage('partition=\\$0');""")


@each_way
def test_duckdb_reads_parquet_with_the_right_types(work, load):
    schema = """b:boolean, i:int, l:long, f:float, d:double, s:chararray, at:datetime,
        price:bigdecimal, big:biginteger, t:(at:datetime, price:bigdecimal),
        items:{(n:int, price:bigdecimal)}, m:map[bigdecimal]"""
    row = {"b": True, "i": 1, "l": 2**40, "f": 0.5, "d": 0.1, "s": "é", "price": "19.99"}
    row |= {"at": "2024-01-01T01:00:00.123+01:00", "big": str(10**30), "t": [0, "1E-7"]}
    given_rows(work, [row | {"items": [[1, "-2.50"]], "m": {"a": "1E+3"}}, {}], schema)
    work.run(f"STORE (LOAD 'in' USING {load} AS ({schema})) INTO 'out' USING ParquetStorage;")
    time, decimal = "TIMESTAMP WITH TIME ZONE", "DECIMAL(38,18)"
    assert [str(type) for type in duckdb.sql(f"FROM {ALL}").types] == [
        *("BOOLEAN", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "VARCHAR", time, decimal),
        "DECIMAL(38,0)",
        f'STRUCT("at" {time}, price {decimal})',
        f"STRUCT(n INTEGER, price {decimal})[]",
        f"MAP(VARCHAR, {decimal})",
    ]
    query = f'SELECT * REPLACE (epoch_ms("at") AS "at", t.price AS t) FROM {ALL}'
    full, empty = duckdb.sql(query).fetchall()
    assert full[:9] == (True, 1, 2**40, 0.5, 0.1, "é", 1704067200123, Decimal("19.99"), 10**30)
    assert full[9:] == (Decimal("1E-7"), [{"n": 1, "price": Decimal("-2.5")}], {"a": 1000})
    assert set(empty) == {None}


def test_a_decimal_is_never_rounded(work):
    fitting, others = ["1.25", "1.2500", "0E-9", "12E+3", "-0.01"], ["1.255", "1E-3", "1E+36"]
    work.write("in", [(n, "{}") for n in fitting + others] + [("1", "{(1),(0.001)}")])
    store = "AS (n:bigdecimal, b:{(n:bigdecimal)})) INTO 'out' USING ParquetStorage('scale=2');"
    with pytest.raises(JobError, match="does not fit a Parquet decimal"):
        work.run(f"STORE (LOAD 'in' {store}")
    work.run(f"STORE (LOAD 'in' USING FileStream() {store}", name="job")
    assert duckdb.sql(f"SELECT n FROM {ALL}").fetchall() == [(Decimal(n),) for n in fitting]
    assert len(work.rejects()) == 4


def test_small_chunks_make_large_row_groups(work, monkeypatch):
    monkeypatch.setattr("pigstream.runtime.publisher.CHUNK_ROWS", 2000)
    work.write("in", [(n,) for n in range(130_000)])
    work.run("STORE (LOAD 'in' USING FileStream() AS (n:int)) INTO 'out' USING ParquetStorage;")
    groups = duckdb.sql("SELECT row_group_num_rows FROM parquet_metadata('out/*.parquet')")
    assert groups.fetchall() == [(122_880,), (7120,)]


def test_an_added_field_goes_on_in_new_files(work):
    script = "STORE (LOAD 'in' USING FileStream() AS ({})) INTO 'out' USING ParquetStorage;"
    work.write("in/1", [(1, "a")])
    work.run(script.format("n:int"), name="job")
    work.write("in/2", [(2, "b")])
    work.run(script.format("n:int, s:chararray"), name="job")
    rows = duckdb.read_parquet("out/*.parquet", union_by_name=True).fetchall()
    assert rows == [(1, None), (2, "b")]
