"""Each rule that speeds up scripts on files applies, and changes no row and no warning."""

import random
import threading

import pytest

from pigstream.functions.casts.plucking import Plucked
from pigstream.language.parameters import substitute
from pigstream.model.endpoints import Endpoints
from pigstream.model.types import BagOf
from pigstream.plan.nodes import Filter, Group, Join, Load, Store
from pigstream.plan.rules import (
    RULES,
    distinct_in_bags,
    group_before_join,
    pluck_keys,
    repeat_filters,
)
from pigstream.plan.rules.print_before_order import print_before_order
from pigstream.runtime.once import run_once
from pigstream.runtime.program import Program, Recipe
from pigstream.runtime.settings import Settings


def compiled(script, out="out", rules=RULES):
    return Program(Recipe(substitute("job.pig", script, {"out": out}), Endpoints(), {}, rules))


def plan_if_harmless(work, caplog, rule, script):
    results = []
    for out, rules in ("with", RULES), ("without", [r for r in RULES if r is not rule]):
        caplog.clear()
        run_once(compiled(script, out, rules), Settings(), threading.Event())
        folders = sorted((work.folder / out).iterdir())
        results.append(([sorted(work.lines(folder)) for folder in folders], caplog.messages))
    assert results[0] == results[1] and all(results[0][0])
    return compiled(script).topology.plan


def random_map(rng, odd):
    keys, values = ["a", "b", "ab", "é", " a"], ["1", "-7", "x", "", "é", "a#2", "2.5"]
    values += ["(1,2)", "[a#3]", "{(4)}", "]"] * odd
    entries = (f"{rng.choice(keys)}#{rng.choice(values)}" for _ in range(rng.randrange(5)))
    text = f"[{','.join(entries)}]"
    return rng.choice([text] * 6 + ["", text[1:], text[:-1], f" {text}", "[#1]"] * odd)


@pytest.mark.parametrize("odd", [False, True])
@pytest.mark.parametrize("type", ["", "int", "chararray", "double"])
def test_keys_are_plucked_from_maps(work, caplog, type, odd):
    rng = random.Random(type)

    def bag(before):
        tuples = (f"({before}{random_map(rng, odd)})" for _ in range(rng.randrange(3)))
        return f"{{{','.join(tuples)}}}"

    work.write("in", [(i, random_map(rng, odd), bag(""), bag("1,")) for i in range(400)])
    script = f"""
        rows = LOAD 'in' AS (id, m:map[{type}], b:{{(x:map[{type}])}}, c:{{(n:int, y:map[])}});
        flat = FOREACH rows GENERATE id, m, FLATTEN(b) AS x, FLATTEN(c) AS (n, y);
        found = FOREACH flat GENERATE id, m#'a', m#'é', m#'', m#'a#a', x#'b', x#'ab', n, y#'a';
        STORE found INTO '$out/found';
    """
    _, m, *bags = plan_if_harmless(work, caplog, pluck_keys, script).all(Load)[0].fields
    assert isinstance(m.type, Plucked)
    assert all(
        isinstance(b.type, BagOf) and isinstance(b.type.members[-1].type, Plucked) for b in bags
    )
    assert bool(caplog.messages) == odd


@pytest.mark.parametrize("use", ["m", "SIZE(m)", "b", "m IS NULL ? 1 : 0", "x"])
def test_a_map_that_is_read_whole_stays_whole(work, caplog, use):
    work.write("in", [("[a#1,b#2]", "{([a#3,b#4])}")])
    script = f"""
        rows = LOAD 'in' AS (m:map[], b:{{(x:map[])}});
        flat = FOREACH rows GENERATE m, b, FLATTEN(b) AS x;
        found = FOREACH flat GENERATE m#'a', x#'a', ({use});
        STORE found INTO '$out/found';
    """
    plan_if_harmless(work, caplog, pluck_keys, script)


def write_visits(work):
    rng = random.Random(1)
    choices = (
        [*"abcdefghijklmnop", None],
        [1, 2, 3, None],
        [0.25, "NaN", -1, None],
        ["x", "1", None],
    )
    rows = [list(map(rng.choice, choices)) for _ in range(80)]
    work.write("in", [*rows, ["z", None, None, None]])
    return "rows = LOAD 'in' AS (k:chararray, n:int, d:double, t:chararray);"


@pytest.mark.parametrize("key", ["BY k", "BY (k, t)", "ALL"])
def test_several_nested_distincts_share_a_group(work, caplog, key):
    script = f"""{write_visits(work)}
        totals = FOREACH (GROUP rows {key}) {{
            ns = DISTINCT rows.n; ds = DISTINCT rows.d; ts = DISTINCT rows.t;
            GENERATE group, COUNT(rows), COUNT(ns), COUNT_STAR(ns), AVG(ns), SUM(ds), MAX(ds),
                MIN(ds){", MIN(ts)" * ("t" not in key)};
        }}
        STORE totals INTO '$out/totals';
    """
    plan = plan_if_harmless(work, caplog, distinct_in_bags, script)
    assert any(group.bags for group in plan.all(Group))


@pytest.mark.parametrize("key", ["k", "name"])
@pytest.mark.parametrize("join", ["rows BY k, names BY name", "names BY name, rows BY k"])
@pytest.mark.parametrize("more", ["", ", AVG(j.n)", ", MAX(j.name)", ", SUM(j.t)"])
def test_a_group_on_a_joins_key_comes_first(work, caplog, key, join, more):
    work.write("names", [(name, "...") for name in (*"aaabbcdefz?", None)])
    script = f"""{write_visits(work)}
        rows = FOREACH rows GENERATE k, n, d, (int)t AS t; names = LOAD 'names' AS (name:chararray);
        j = JOIN {join};
        totals = FOREACH (GROUP j BY {key})
            GENERATE group, COUNT_STAR(j), COUNT(j.n), SUM(j.n), SUM(j.d), MIN(j.d), MAX(j.n){more};
        STORE totals INTO '$out/totals';
    """
    (node,) = plan_if_harmless(work, caplog, group_before_join, script).all(Join)
    assert any(isinstance(rows, Group) for rows in node.inputs) == (more in ("", ", SUM(j.t)"))


def test_a_split_of_a_split_is_not_held(work, caplog):
    script = f"""{write_visits(work)}
        SPLIT rows INTO small IF n < 3, large IF n >= 3;
        SPLIT small INTO known IF t IS NOT NULL, unknown IF t IS NULL;
        STORE large INTO '$out/1'; STORE known INTO '$out/2'; STORE unknown INTO '$out/3';
    """
    plan = plan_if_harmless(work, caplog, repeat_filters, script)
    assert {len(plan.consumers[node]) for node in plan.all(Filter)} == {1}


@pytest.mark.parametrize("text", [b"x", b"\xff"])
@pytest.mark.parametrize("schema", ["", "AS (k, d:double, t, b:{(n:int)}, m:map[], z)"])
def test_rows_are_printed_before_they_are_sorted(work, schema, text):
    lines = [b"\t\t\t\t\t", b"a\t1.0E10\t" + text + b"\t{(1),(2)}\t[k#v]\tz", b"b\t\t\t{}\t\t"]
    work.write("in", b"\n".join(reversed(lines)))
    script = f"rows = LOAD 'in' {schema}; rows = ORDER rows BY $0; STORE rows INTO 'out';"
    (store,) = print_before_order(compiled(script).plan).all(Store)
    assert store.schema != compiled(script).plan.outputs[0].schema
    work.run(script)
    assert work.lines() == [line.decode(errors="surrogateescape") for line in lines]
