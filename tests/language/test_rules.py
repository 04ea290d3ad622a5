"""Each rule fires where it should. That it keeps the rows is shown by Pig's cases."""

import json
import random

import pytest

from pigstream.api import compile_script
from pigstream.topology.explain import as_json

START = "a = LOAD 'in' AS (k:chararray, v:int, w:int); raw = LOAD 'in';"


def topology(work, script):
    return compile_script(work.write("job.pig", f"{START} {script} DUMP r;")).topology


@pytest.mark.parametrize(
    ("script", "steps"),
    [
        ("r = FOREACH (GROUP a BY k) GENERATE SUM(a.v), COUNT(a);", ["group: SUM, COUNT"]),
        ("r = FOREACH (GROUP a BY k) GENERATE a.v;", ["group: bag"]),
        (
            "r = FOREACH (GROUP a BY k) { d = DISTINCT a.v; GENERATE group, COUNT(d); }",
            ["distinct", "group: COUNT"],
        ),
        (
            "r = FOREACH (GROUP a BY k) { d = FILTER a BY v > 1; GENERATE group, COUNT(d); }",
            ["group: COUNT"],
        ),
        (
            "r = FOREACH (GROUP a BY k) { o = ORDER a BY v; GENERATE SUM(o.w); }",
            ["group: SUM"],
        ),
        ("r = LIMIT (ORDER a BY v) 3;", ["order, keeping the first 3"]),
    ],
)
def test_keyed_steps(work, script, steps):
    parts = json.loads(as_json(topology(work, script)))["components"]
    keyed = [p["does"] for p in parts if any(e["grouping"] != "shuffle" for e in p["inputs"])]
    assert keyed == steps


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("r = FOREACH a GENERATE w;", [(2, "int")]),
        (
            "r = FOREACH (GROUP raw BY $3) GENERATE SUM(raw.$1);",
            [(1, "bytearray"), (3, "bytearray")],
        ),
        ("r = FILTER raw BY $3 > 1;", [(0, "...")]),
    ],
)
def test_only_what_is_read_is_loaded(work, script, wanted):
    load = topology(work, script).bolts[0].nodes[0]
    assert [(field.position, str(field.type)) for field in load.wanted] == wanted


def test_failed_casts_are_counted_once_unless_a_test_ruled_them_out(work, caplog):
    work.write("in", [("1", "x", "1"), ("two", "y", "2"), ("three", "3", "3")])
    work.run("""\
        a = LOAD 'in' AS (k:chararray, v:int, w);
        b = FOREACH a GENERATE v, (int)k % 2 + (int)k, w + 1;
        c = FOREACH b GENERATE *;
        d = FOREACH a GENERATE (k MATCHES '[0-9]+' ? (int)k : 0);
        STORE b INTO 'b'; STORE c INTO 'c'; STORE d INTO 'd';
    """)
    assert [message.partition("job.pig:")[2] for message in caplog.messages] == [
        "1: in a, 2 value(s) of v are not int and became null, such as 'x'",
        "2: in b, 2 value(s) of k are not int and became null, such as 'three'",
    ]


@pytest.mark.parametrize("direction", ["ASC", "DESC"])
@pytest.mark.parametrize("type", ["double", "chararray"])
def test_a_nested_top_k_equals_sorting_everything(work, type, direction):
    rng, values = random.Random(1), [None, "NaN", "Infinity", -1.5, 2.0, 2.0, 7.0]
    work.write("in", [(rng.randrange(150), rng.choice(values), n) for n in range(700)])
    for out, count in (("folded", "3"), ("sorted", "2 + 1")):  # only a constant is folded
        work.run(f"""
            a = LOAD 'in' AS (k:int, v:{type}, n:int);
            b = FOREACH (GROUP a BY k) {{
                o = ORDER a BY v {direction}, n; l = LIMIT o {count}; GENERATE FLATTEN(l);
            }}
            STORE b INTO '{out}';
        """)
    assert sorted(work.lines("folded")) == sorted(work.lines("sorted"))
    assert len(work.lines("folded")) > 300
