"""Mistakes with state are refused before the job runs, with the fix. So are its costs named."""

import pytest

from pigstream import PigstreamError
from tests.streams.examples import WINDOW

RANGES = {
    "": "NAME,FROM,TO",
    "-6": "NAME,FROM,TO",
    "-6,-1,1,1": "NAME,FROM,TO",
    "-1,-6": "the older end comes first",
    "0s,0": "holds no batch",
    "6,1": "write -6",
    "-6,1": "write -1",
    "-6,*": "not an end of a range",
    "-1.5h,0": "not an end of a range",
    "-4w,0": "ms",
    "-1500ms,0": "not a multiple of the interval, 1s.*write -2s",
    "-6,0,1500ms": "write 2s",
    "-6,0,0": "how often",
    "-6,0,-1": "how often",
    "-999999999999,0": "100 years",
}
STORE = "STORE a INTO 'x' USING {}; out = a;"
LOAD = "STORE a INTO 'x' USING {}; out = LOAD {};"
MISTAKES = {
    **{WINDOW.format(ends) + "out = w;": fix for ends, fix in RANGES.items()},
    STORE.format("WindowStore('keep=1d')"): "retain",
    STORE.format("WindowStore('retain=long')"): "long",
    STORE.format("StateStore('kye=k')"): "key.*ttl.*delete",
    STORE.format("StateStore('key=kk')"): "kk is not a field.*k",
    STORE.format("StateStore('key=')"): "not a field",
    STORE.format("StateStore('key=k', 'ttl=1500ms')"): "write 2s",
    STORE.format("StateStore('key=k', 'ttl=0s')"): "leave it out",
    STORE.format("StateStore('key=k', 'delete=yes')"): "true",
    STORE.format("StateStore('key=k', 'delete=true')"): "STORE its rows too",
    STORE.format("StateStore('key=k', 'emit=changes')"): "emit",
    STORE.format("SessionStore('key=k')"): "gap=30m",
    STORE.format("SessionStore('key=k', 'gap=0s')"): "gap cannot be 0",
    STORE.format("SessionStore('key=k', 'gap=30')"): "30",
    STORE.format("SessionStore('key=k', 'gap=1s', 'time=when')"): "when is not a field",
    STORE.format("SessionStore('key=k', 'gap=1s', 'time=t,v')"): "one field",
    "out = LOAD 'in' USING FileStream(); STORE out INTO 'x' USING StateStore('key=$0');": "with AS",
    STORE.format("KafkaStorage('emit=changes')"): "key=FIELD",
    STORE.format("KafkaStorage('emit=change', 'key=k')"): "changes",
    STORE.format("PigStorage('emit=changes', 'key=j')"): "j is not a field",
    LOAD.format("WindowStore()", "'xx,-1,0' USING WindowStore()"): "nothing stores.*x",
    LOAD.format("WindowStore()", "'x' USING StateStore()"): "stored with WindowStore",
    LOAD.format("StateStore()", "'x,-1,0' USING StateStore()"): "write LOAD 'x'",
    LOAD.format("StateStore('key=k')", "'x' USING StateStore('key=v')"): "stored with key=k",
    LOAD.format("StateStore()", "'x' USING StateStore() AS (p, q, r, s)"): "3",
    LOAD.format("PigStorage()", "'x'"): "StateStore",
    "STORE a INTO 'x,-1,0' USING WindowStore(); out = a;": "when you LOAD it",
    "out = LOAD 'x,-5,0' USING WindowStore() AS (t:long, k:chararray, v:int);"
    "STORE (UNION a, out) INTO 'x' USING WindowStore();": "'x,-5,-1'",
    "out = LOAD 'x,-5,-1' USING WindowStore();"
    "STORE (UNION a, out) INTO 'x' USING WindowStore();": "give every field a type",
    "out = LOAD 'x,*,0' USING WindowStore() AS (t:long, k:chararray, v:int);"
    "STORE out INTO 'y' USING WindowStore(); y = LOAD 'y,0,0' USING WindowStore();"
    "STORE (UNION a, y) INTO 'x' USING WindowStore();": "one batch earlier",
    "out = FILTER a BY WINDOW_FULL('a');": "WindowStore",
    WINDOW.format("-1,0") + "out = FILTER a BY WINDOW_FULL('ww');": "ww",
    WINDOW.format("-1,0") + "out = FILTER a BY WINDOW_FULL(k);": "in quotes",
    "out = LOAD 'in' USING FileStream('refresh=1m');": "side table",
    "DUMP a; out = LOAD 'in' USING PigStorage('refresh=0s');": "leave it out",
}


@pytest.mark.parametrize(("body", "fix"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_names_its_line_and_its_fix(once, body, fix):
    with pytest.raises(PigstreamError, match=rf"(?s)job\.pig:2.*{fix}"):
        once.notes(body)


def test_batches_of_rows_have_no_durations(work):
    script = "SET batch.rows 5; a = LOAD 'in' USING FileStream();" + WINDOW.format("-1h,0")
    with pytest.raises(PigstreamError, match=r"(?s)1h.*batch\.rows"):
        work.run(script)


@pytest.mark.parametrize(
    "statement",
    [
        "FOREACH (GROUP w ALL) GENERATE COUNT(w), AVG(w.v), MIN(w.k), MAX(w.v)",
        "JOIN a BY k, w BY k",
        "JOIN w BY (k, v) RIGHT OUTER, a BY (k, v)",
        "JOIN a BY LOWER(k), w BY LOWER(k)",
        "JOIN a BY k, w BY k USING 'replicated'",
        "JOIN w BY k, (FILTER w BY v > 1) BY k, a BY k",
        "FILTER (COGROUP a BY k, w BY k) BY IsEmpty(w)",
        "FILTER (COGROUP a BY k, w BY k) BY NOT IsEmpty(a)",
        "FILTER (COGROUP a BY k, w BY k) BY COUNT(w) == 0 AND COUNT(a) > 0",
        "FILTER (COGROUP a BY k, w BY k) BY SIZE(a) > 0",
        "FOREACH (FILTER (COGROUP a BY k, w BY k) BY IsEmpty(w)) GENERATE group, COUNT(a)",
        "COGROUP a BY k INNER, w BY k",
        "FOREACH (COGROUP a BY k, w BY k) GENERATE FLATTEN(a), AVG(w.v)",
        "FOREACH (GROUP w BY k) { d = DISTINCT w.v; GENERATE group, COUNT(d); };"
        "out = JOIN a BY k, out BY $0",
    ],
)
def test_what_costs_only_a_batch_gets_no_note(once, statement):
    assert once.notes(WINDOW.format("-1h,-1") + f"out = {statement};") == []


@pytest.mark.parametrize(
    ("body", "note"),
    [
        (WINDOW.format("-1h,0") + "out = ORDER w BY v;", "out reads all of w in every batch"),
        (WINDOW.format("-1h,0") + "out = JOIN a BY k FULL, w BY k;", "out reads all of w"),
        (WINDOW.format("-1h,0") + "out = CROSS a, w;", "out reads all of w"),
        (WINDOW.format("*,0") + "out = JOIN a BY k, w BY k;", "w keeps every row"),
        (STORE.format("StateStore('key=k')"), "may grow without bound; ttl="),
        (STORE.format("SessionStore('key=k', 'gap=1m')"), "may grow without bound; max="),
    ],
)
def test_what_costs_more_is_named_with_its_line(once, body, note):
    (found,) = once.notes(body)
    assert found.startswith("2") and note in found
