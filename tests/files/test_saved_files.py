"""CSV and JSON as people save them give the rows of a clean file, or say what is unclear."""

import csv
import io
import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pigstream import PigstreamError
from pigstream.connectors.files import lines
from pigstream.connectors.formats import format_of
from pigstream.connectors.storage.by_name import CsvTable
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.types import Atom, Member

FIELDS = "(order_id:int, name:chararray, price:double, day:datetime)"
CLEAN = 'order_id,name,price,day\n1,"Lee, A",1234.5,2024-01-31\n2,é,0.25,2024-02-01\n'
ROWS = ["1\tLee, A\t1234.5\t2024-01-31T00:00:00.000Z", "2\té\t0.25\t2024-02-01T00:00:00.000Z"]
HEADER, FIRST, SECOND = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").rstrip(),
    "title": f"Orders,,,\nExported,today\n\n{CLEAN}",
    "blank rows": f"\n{HEADER}\n\n{FIRST}\n,,,\n  \n{SECOND}\n\n",
    "header again": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "header case": CLEAN.replace(HEADER, "Order ID, NAME ,Price,Day"),
    "reordered": 'x,day,price,name,order_id,\n,2024-01-31,1234.5,"Lee, A",1,\n,2024-02-01,.25,é,2,',
    "padded": f'{HEADER}\n1, "Lee, A" , 1234.5 ,2024-01-31\n2, é, 0.25, 2024-02-01\n',
    "German": "sep=;\norder_id;name;price;day\n1;Lee, A;1.234,5;31.01.2024\n2;é;0,25;01.02.2024\n",
    "American": f'{HEADER}\n1,"Lee, A","$1,234.50",1/31/2024\n2,é,$0.25,2/1/2024 12:00 AM\n',
    "months": "order_id\tname\tprice\tday\n1\tLee, A\t1 234.5\tJan 31, 2024\n2\té\t.25\t1-Feb-24\n",
}


def load(work, data, using="CsvStorage()", fields=FIELDS, **options):
    work.write("in", data if isinstance(data, bytes) else data.encode())
    work.run(
        f"a = LOAD 'in' USING {using} {fields and f'AS {fields}'}; STORE a INTO 'out';", **options
    )
    return work.lines()


@pytest.mark.parametrize("using", ["CsvStorage()", "FileStream('format=csv')"])
@pytest.mark.parametrize("kind", SAVED)
def test_csv(work, using, kind):
    assert load(work, SAVED[kind], using) == ROWS


def test_without_as_the_header_names_the_fields(work):
    work.write("in", "Orders\n\nOrder ID;Unit price\n1;2\n3;4\n")
    work.run("""
        a = LOAD 'in' USING CsvStorage();
        b = FOREACH a GENERATE (int)Order_ID + (int)Unit_price;
        STORE b INTO 'out';
    """)
    assert work.lines() == ["3", "7"]


@pytest.mark.parametrize(
    ("row", "complaint", "option", "fields"),
    [
        (
            "1,a,2,01/02/2024",
            "in:2: day is '01/02/2024', whose day",
            "dates=dmy",
            "2.0\t2024-02-01",
        ),
        ("1,a,2,01/02/24", "in:2: day is '01/02/24', whose year", "dates=mdy", "2.0\t2024-01-02"),
        ('1,a,"1,234",2024', "in:2: price is '1,234', which may", "decimal=,", "1.234\t2024-01-01"),
        ("1,a,2-,2024\nTotal,,2,", "in:3: the last row may be", "total=skip", "-2.0\t2024-01-01"),
        ("1,\udce9,2,2024", "in is not utf-8 text", "encoding=cp1252", "2.0\t2024-01-01"),
    ],
)
def test_an_option_settles_what_is_ambiguous(work, row, complaint, option, fields):
    data = f"{HEADER}\n{row}\n".encode(errors="surrogateescape")
    with pytest.raises(PigstreamError, match=f"(?s){re.escape(complaint)}.*{option}"):
        load(work, data)
    assert fields in load(work, data, f"CsvStorage('{option}')")[0]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (CLEAN.replace("price", "prices"), "did you mean prices?"),
        (
            CLEAN.replace(HEADER, "order_id,Name,NAME,price,day"),
            "columns 2 ('Name') and 3 ('NAME')",
        ),
        (CLEAN.replace('"', ""), "in:2: the row has more fields than the header's 4"),
        (CLEAN + '3,"two\nlines",,\n4,"open\n', "in:6: a quoted field is never closed"),
        (CLEAN + '3,"a"b,,\n', "in:4: a quoted field has text after its closing quote"),
        (CLEAN + "3,a,1,45322\n", "in:4: day is '45322', which is a number"),
    ],
)
def test_what_cannot_be_read_is_named(work, data, complaint):
    with pytest.raises(PigstreamError, match=re.escape(complaint)):
        load(work, data)


def test_on_a_stream_an_ambiguous_row_is_rejected(work):
    data = f"{HEADER}\n{FIRST}\n2,a,1,01/02/2024\n"
    assert load(work, data, "FileStream('format=csv', 'time=day')", name="job") == ROWS[:1]
    (reject,) = work.rejects()
    assert reject["origin"].endswith("in:3") and reject["data"] == b"2,a,1,01/02/2024"


def test_text_that_a_spreadsheet_would_run_stays_text(work):
    texts = ["=1+1", "+a", "-a", "@a", "'=b", "-5", "a;=b", " =c"]
    work.write("in", [(text, -1) for text in texts])
    work.run("a = LOAD 'in' AS (s:chararray, n:int); STORE a INTO 'csv' USING CsvStorage();")
    cells = ["'=1+1", "'+a", "'-a", "'@a", "''=b", "-5", '"a;=b"', "' =c"]
    assert work.lines("csv") == ["s,n", *(f"{cell},-1" for cell in cells)]
    work.run("a = LOAD 'csv' USING CsvStorage() AS (s:chararray); STORE a INTO 'out';")
    assert work.lines() == texts


@given(st.lists(st.tuples(*[st.text('a,;"\n é', min_size=1)] * 2)), st.integers(1, 30))
def test_whatever_pythons_csv_writes_is_read(rows, block):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    wanted = [Wanted(name, i, name, Atom.CHARARRAY) for i, name in enumerate("xy")]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block)
        Path(folder, "in").write_bytes(text.getvalue().encode())
        table = CsvTable(folder, [Member(w.name, w.type) for w in wanted], "header=false")
        assert table.scan(wanted).collect().rows() == rows


def test_a_kafka_record_of_csv_goes_by_position():
    wanted = [Wanted("s", 0, "s", Atom.CHARARRAY), Wanted("n", 1, "n", Atom.INT)]
    rows = format_of({"format": "csv"}).decode([b'"a,\n""b",1\r\n', b"c", b'"d'], wanted)
    assert rows.select("s", "n").rows()[:2] == [('a,\n"b', 1), ("c", None)]
    assert rows[ERROR].to_list() == [None, None, "the record has a quote out of place"]


OBJECTS = [
    {"Order ID": 1, "name": "Lee, A", "price": 1234.5, "day": "31 January 2024"},
    {"Order ID": "2", "name": "é", "price": "0.25", "day": "2024/02/01"},
]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS)),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n".join(json.dumps(record, indent=2) for record in OBJECTS),
    ],
    ids=["lines", "array", "pretty array", "pretty objects"],
)
def test_json(work, text):
    assert load(work, text, "FileStream('format=json')") == ROWS


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[\n{"a": 1},\n{"a": oops}]', "in:3: this is not JSON"),
        ('[{"a": 1},', "ends before its JSON array does"),
        ('[{"a":' + "[" * 100_000, "in:1: this JSON is nested too deeply"),
        ('{"orders": [{"name": "a"}]}', "has none of these fields, but has records in 'orders'"),
    ],
    ids=["bad", "short", "deep", "wrapped"],
)
def test_a_broken_json_document_is_named(work, text, complaint):
    with pytest.raises(PigstreamError, match=complaint):
        load(work, text, "FileStream('format=json')")


def test_a_row_of_units_is_named_and_an_option_settles_it(work):
    saved = f"{HEADER}\n,,EUR,date\n{FIRST}\n{SECOND}\n"
    with pytest.raises(PigstreamError, match="in:2: the first row may hold units"):
        load(work, saved)
    assert load(work, saved, "CsvStorage('units=skip')") == ROWS


@pytest.mark.parametrize(
    ("cell", "using"), [("n/a", "CsvStorage()"), ("kg", "CsvStorage('units=keep')")]
)
def test_a_first_row_without_a_number_may_be_data(work, cell, using):
    assert load(work, f"n\n{cell}\n1\n", using, "(n:int)") == ["", "1"]


def test_json_values_that_do_not_fit_are_counted(work, caplog):
    assert load(work, '{"n":"x"}\n{"n":1}\n', "FileStream('format=json')", "(n:int)") == ["", "1"]
    assert "1 value(s) of n are not int" in caplog.text
