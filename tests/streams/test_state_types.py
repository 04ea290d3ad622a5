"""Every type as a key and as a value of state gives the rows that it gives with no state."""

import pytest

from tests.streams.examples import Examples

TYPES = {
    "boolean": ("true", "false"),
    "int": (-1, 0),
    "long": (2**63 - 1, -(2**63)),
    "float": (0.1, "NaN"),
    "double": ("-Infinity", 1e300),
    "chararray": ("é" * 40, "a"),
    "bytearray": ("1", "01"),
    "datetime": ("2030-01-01T10:00:00.000+02:00", "2030-01-01T10:00:00.001-05:30"),
    "biginteger": (10**30, 1),
    "bigdecimal": ("1.5", "-2.25"),
    "tuple(p:int, q:chararray)": ("(1,a)", "(1,)"),
    "tuple()": ("(1,a)", "(1)"),
    "bag{(p:int)}": ("{(1),(2)}", "{}"),
    "map[int]": ("[a#1,b#2]", "[]"),
    "map[]": ("[a#1]", "[a#x]"),
}
UNKEYED = ("bag", "map")
HEAD = "b = FOREACH a GENERATE k, v;"
STATES = {
    "rows": "STORE b INTO 'x' USING WindowStore(); out = LOAD 'x,-1,-1' USING WindowStore();",
    "table": "STORE b INTO 'x' USING StateStore('key={key}', 'ttl=1s');"
    "out = LOAD 'x' USING StateStore();",
    "sessions": "STORE b INTO 'x' USING SessionStore('key={key}', 'gap=1s');"
    "out = FOREACH (LOAD 'x' USING SessionStore()) GENERATE FLATTEN(rows);",
    "probe": "STORE b INTO 'x' USING WindowStore(); x = LOAD 'x,-9,-1' USING WindowStore();"
    "n = FOREACH (JOIN b BY ({key}), x BY ({key})) GENERATE x::k, x::v;"
    "out = UNION n, (FILTER b BY {key} IS NULL AND BATCH_ID() == 1);",
    "distinct": "STORE b INTO 'x' USING WindowStore();"
    "out = DISTINCT (LOAD 'x,-5,-1' USING WindowStore());",
}


def two_batches(type):
    return [(t, value, n) for t in (0, 1) for n, value in enumerate((*TYPES[type], None))]


@pytest.mark.parametrize("type", TYPES)
def test_a_type_is_kept_as_it_is(work, monkeypatch, type):
    body = HEAD + "out = FOREACH b GENERATE *;"
    keys = ["v"] if type.startswith(UNKEYED) else ["v", "k"]
    topics = []
    for key in keys:
        for name, state in STATES.items():
            if name == "distinct" and (key == "k" or type.startswith("map")):
                continue
            topics.append(topic := f"{name}_{key}")
            if name == "probe" and key == "v":
                state = state.replace("{key} IS NULL", "v IS NULL")
            state = state.format(key=key).replace("'x", f"'{topic}").replace("out =", "o =")
            body += f"\n{state} STORE o INTO '{topic}' USING KafkaStorage();"
    job = Examples(work, monkeypatch, restarts=True)
    expected = job.run(body, two_batches(type), fields=f"k:{type}, v:int")[0]
    assert len(set(expected)) == 3
    assert {topic: job.written(topic)[1] for topic in topics} == dict.fromkeys(topics, expected)


@pytest.mark.parametrize("type", TYPES)
def test_a_value_that_stays_the_same_is_no_change(job, type):
    first, second = TYPES[type]
    rows = [(t, value, 7) for t, value in enumerate([first, first, second, second, None, None])]
    found = job.run(
        HEAD + "out = b;", rows, fields=f"k:{type}, v:int", sink="'emit=changes', 'key=v'"
    )
    assert list(found) == [0, 2, 4]


ONE_MOMENT = ["2030-01-01T12:00:00.000+02:00", "2030-01-01T10:00:00.000Z"]


@pytest.mark.parametrize(
    ("type", "values"),
    [("datetime", ONE_MOMENT), ("double", ["NaN", "NaN"]), ("double", [0.0, -0.0])],
)
def test_state_takes_keys_for_equal_when_a_group_does(job, type, values):
    body = """
        STORE a INTO 'w' USING WindowStore();
        STORE a INTO 't' USING StateStore('key=k');
        STORE a INTO 's' USING SessionStore('key=k', 'gap=5s');
        STORE (FOREACH a GENERATE k) INTO 'c' USING WindowHbaseStore('f');
        w = LOAD 'w,-9,-1' USING WindowStore();
        t = LOAD 't' USING StateStore();
        s = LOAD 's' USING SessionStore();
        c = LOAD 'c,-9,-1' USING WindowHbaseStore('f');
        out = FOREACH (GROUP (FILTER a BY v == 2) BY k) GENERATE COUNT_STAR($1);
        STORE (FOREACH (GROUP w BY k) GENERATE COUNT_STAR(w)) INTO 'sums' USING KafkaStorage();
        STORE (FOREACH c GENERATE $1) INTO 'counts' USING KafkaStorage();
        STORE (FOREACH t GENERATE v) INTO 'table' USING KafkaStorage();
        STORE (FOREACH s GENERATE COUNT_STAR(rows)) INTO 'sessions' USING KafkaStorage();
    """
    rows = [(0, values[0], 1), (1, values[1], 1), *((50, value, 2) for value in values)]
    groups = job.run(body, rows, fields=f"k:{type}, v:int")[50]
    assert job.written("sums")[2] == job.written("counts")[2] == groups
    assert len(job.written("table")[2]) == len(groups)
    assert [n for b, own in job.written("sessions").items() if b < 50 for n in own] == groups


def test_a_datetime_key_keeps_its_zone(job):
    body = """
        STORE (FOREACH a GENERATE k) INTO 'c' USING WindowHbaseStore('f');
        STORE a INTO 's' USING SessionStore('key=k', 'gap=1s');
        c = FOREACH (LOAD 'c,-1,-1' USING WindowHbaseStore('f')) GENERATE key;
        s = FOREACH (LOAD 's' USING SessionStore()) GENERATE key;
        out = UNION c, s;
    """
    found = job.run(body, [(0, ONE_MOMENT[0], 1)], fields="k:datetime, v:int")
    assert found == {1: [ONE_MOMENT[0]] * 2}


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("STORE a INTO 'x' USING WindowStore(); x = LOAD 'x,-1,-1' USING WindowStore();", None),
        ("STORE a INTO 'x' USING StateStore(); x = LOAD 'x' USING StateStore();", None),
        (
            "STORE a INTO 'x' USING WindowStore();"
            "x = LOAD 'x,-1,-1' USING WindowStore() AS (p, q:int);",
            ["a ", "a 2"],
        ),
        (
            "STORE a INTO 'x' USING WindowHbaseStore('f');"
            "x = LOAD 'x,-1,-1' USING WindowHbaseStore('f');",
            ["a 2"],
        ),
    ],
)
def test_rows_without_a_schema(once, state, expected):
    once.work.write("in/0", "a\t2\tc\na\n")
    once.work.write("in/1", "z\n")
    once.work.run(
        f"a = LOAD 'in' USING FileStream(); {state} STORE x INTO 'out' USING KafkaStorage();"
    )
    assert once.written()[1] == (expected or ["a", "a 2 c"])
