"""Pig reads the Avro that we write, and we read what Pig writes."""

import json

import fastavro
import pytest

import pigstream
from tests.pig import oracle

pytestmark = pytest.mark.slow

ROWS = [
    (
        "é",
        1,
        2**40,
        1.5,
        0.1,
        "true",
        "raw",
        "(1,x)",
        "{(1,x),(2,)}",
        "{(7)}",
        "[k#1]",
        "2024-01-31",
    ),
    (None,) * 12,
    ("b", -1, 0, "NaN", "-0.0", "false", "r", "(,)", "{}", "{}", "[]", "1969-12-31T23:59:59.5Z"),
]
WRITE = """
    a = LOAD '{folder}/rows' AS (s:chararray, i:int, l:long, f:float, d:double, ok:boolean,
        raw:bytearray, t:(n:int, x:chararray), b:{{p:(n:int, x:chararray)}}, one:{{q:(n:int)}},
        m:map[int], at:datetime);
    STORE (FOREACH a GENERATE {fields}) INTO '$out/_avro' USING AvroStorage({arguments});
"""
GIVEN = {
    "type": "record",
    "name": "r",
    "fields": [
        {"name": "word", "type": ["null", "string"]},
        {"name": "numbers", "type": ["null", {"type": "array", "items": "int"}]},
    ],
}
FOREIGN = {
    "enum": ({"type": "enum", "name": "e", "symbols": ["A", "B"]}, ["B", "A"]),
    "fixed": ({"type": "fixed", "name": "f", "size": 2}, [b"ab"]),
    "array": ({"type": "array", "items": "string"}, [["a", "b"], []]),
    "map": ({"type": "map", "values": ["null", "long"]}, [{"k": 1}, {"k": None}, {}]),
    "logical": ({"type": "int", "logicalType": "date"}, [19000]),
    "union": (["null", "int", "string"], [1, "x", None]),
}


def both(work, pig, name, text):
    """The outputs of Pig and of pigstream."""
    script, ours = work.write(f"{name}.pig", text), work.folder / f"our_{name}"
    theirs = pig(script, work.folder / f"pigs_{name}")
    assert theirs != oracle.FAILS, pig.errors
    pigstream.run(script, params=oracle.parameters(ours))
    return theirs, oracle.outputs(ours)


@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ("s .. raw", ""),
        ("t, b, one", "'named', '-namespace a.b'"),
        ("m", ""),
        ("at", ""),
        ("s, one", f"'{json.dumps(GIVEN)}'"),
    ],
    ids=["atoms", "nested", "map", "datetime", "given"],
)
def test_each_reads_what_the_other_writes(work, pig, fields, arguments):
    work.write("rows", ROWS)
    both(work, pig, "write", WRITE.format(folder=work.folder, fields=fields, arguments=arguments))
    theirs, ours = both(
        work,
        pig,
        "read",
        "".join(
            f"{who} = LOAD '{work.folder}/{who}_write/_avro/part*' USING AvroStorage();"
            f"STORE {who} INTO '$out/{who}';\n"
            for who in ("pigs", "our")
        ),
    )
    assert len(theirs["pigs"]) == len(ROWS)
    assert theirs["our"] == ours["our"] == ours["pigs"] == theirs["pigs"]


@pytest.mark.parametrize("kind", FOREIGN)
def test_types_that_only_other_programs_write(work, pig, kind):
    type, values = FOREIGN[kind]
    schema = {"type": "record", "name": "r", "fields": [{"name": "v", "type": type}]}
    with (file := work.folder / "in.avro").open("wb") as data:
        fastavro.writer(data, schema, [{"v": value} for value in values])
    script = f"a = LOAD '{file}' USING AvroStorage(); STORE a INTO '$out/a';"
    theirs, ours = both(work, pig, "read", script)
    assert ours == theirs
