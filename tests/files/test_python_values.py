"""The loaders whose rows start as Python values."""

from pathlib import Path

import pytest

from pigstream.language.macros import expand
from pigstream.language.parameters import substitute
from pigstream.model.endpoints import Endpoints
from pigstream.runtime.program import Program, Recipe

LOADER = """
    def rows(location):
        yield from [("1",), ("x",), ("y",), (None,)]

    def many(location):
        yield from ((n, [(n,)], {"k": n}) for n in range(7))
"""


@pytest.mark.parametrize(
    ("storer", "load"),
    [
        ("JsonStorage", "JsonLoader AS (n:int)"),
        ("AvroStorage", "AvroStorage AS (n:int)"),
        ("BinStorage", "BinStorage AS (n:int)"),
        ("PigStorage", "u.rows AS (n:int)"),
    ],
)
def test_values_that_do_not_fit_are_counted(work, caplog, storer, load):
    work.write("u.py", LOADER)
    work.write("rows", [("1",), ("x",), ("y",), (None,)])
    work.run(f"STORE (LOAD 'rows' AS (n:chararray)) INTO 'in' USING {storer};")
    work.run(f"REGISTER 'u.py' USING python AS u; a = LOAD 'in' USING {load}; STORE a INTO 'out';")
    assert work.lines() == ["1", "", "", ""]
    assert "2 value(s) of n are not int and became null, such as 'x'" in caplog.text


def test_json_that_ends_a_row_early_is_counted_and_a_short_object_is_not(work, caplog):
    work.write("in", '{"a":1,"b":"x"}\nbroken\n{"a":2}\n\n{"a":3,"b":4}\n')
    work.run("a = LOAD 'in' USING JsonLoader('a:int, b:int'); STORE a INTO 'out';")
    assert "1 value(s) of a are not int and became null, such as 'broken'" in caplog.text
    assert "2 value(s) of b are not int" in caplog.text


def test_a_python_loaders_rows_come_back_from_disk_in_order(work, monkeypatch):
    monkeypatch.setattr("pigstream.functions.udfs.storage.SLICE_ROWS", 2)
    work.write("u.py", LOADER)
    work.run("""
        REGISTER 'u.py' USING python AS u;
        STORE (LOAD 'in' USING u.many AS (n:int, b:{(n:int)}, m:map[])) INTO 'out';
    """)
    assert work.lines() == [f"{n}\t{{({n})}}\t[k#{n}]" for n in range(7)]


def test_the_fingerprint_covers_a_file_that_no_plain_call_uses(work):
    text = "REGISTER 'u.py' USING python AS u; a = LOAD 'in' USING u.rows; DUMP a;"
    recipe = Recipe(expand(substitute("job.pig", text, {}), {}), Endpoints(), {})
    work.write("u.py", LOADER)
    before = Program(recipe).fingerprint
    assert Program(recipe).fingerprint == before
    Path("u.py").write_text("def rows(location): return []")
    assert Program(recipe).fingerprint != before
