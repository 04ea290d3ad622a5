"""State levels off, though every key is new and the job is restarted."""

import pytest

from pigstream.topology.state.kept import Kept
from tests.streams.examples import WINDOW

BY_KEY = "out = FOREACH (GROUP w BY k) GENERATE group AS k, {}(w.v);"
CHANGES = "'emit=changes', 'key=k'"
SESSIONS = (
    "STORE a INTO 's' USING SessionStore('key=k', 'gap=5s'); s = LOAD 's' USING SessionStore();"
)
TABLE = "STORE a INTO 't' USING StateStore('key=k', 'ttl=5s'); out = LOAD 't' USING StateStore();"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "sink"),
    [
        (WINDOW.format("-5s,0") + BY_KEY.format("SUM"), CHANGES),
        (WINDOW.format("-5s,0") + BY_KEY.format("MAX"), CHANGES),
        (WINDOW.format("-5s,0,5s") + BY_KEY.format("MAX"), CHANGES),
        (WINDOW.format("-5s,0") + "out = JOIN a BY k, w BY k;", ""),
        (WINDOW.format("*,0") + "out = FOREACH (GROUP w BY v) GENERATE COUNT(w), MAX(w.t);", ""),
        (TABLE, CHANGES),
        (SESSIONS + "out = FOREACH s GENERATE key;", ""),
    ],
    ids=["sums", "maxima", "tumbling", "join", "since the start", "table", "sessions"],
)
def test_disk_and_memory_level_off(once, monkeypatch, body, sink):
    monkeypatch.setattr("pigstream.topology.state.keeper.SPARE_ROWS", 0)
    monkeypatch.setattr("pigstream.topology.state.snapshots.QUICK_ROWS", 0)
    monkeypatch.setattr("pigstate.multimap.FEWEST_SWEPT", 0)
    made, sizes, build = [], [], Kept.__init__
    monkeypatch.setattr(Kept, "__init__", lambda kept, *a: made.append(kept) or build(kept, *a))
    for run in range(12):
        batches = range(10 * run, 10 * run + 10)
        rows = [(batch * 1000, f"{batch}-{n}", n % 3) for batch in batches for n in range(100)]
        once.work.write(f"in/{run:02}", rows)
        once.work.run(once.script(body, sink=sink), name="job", until_caught_up=True)
        sizes.append((*once.stored(), sum(map(len, made[-1].keepers.values()))))
    for early, late in zip(zip(*sizes[:4], strict=True), zip(*sizes[8:], strict=True), strict=True):
        assert max(late) <= 1.5 * max(early) + 3, sizes
    assert once.written()


def test_sessions_keep_only_the_fields_that_are_read(once):
    once.work.write("in", [(0, "x", 1, "a secret"), (1000, "y", 2, "")])
    body = SESSIONS + "out = FOREACH s GENERATE SUM(rows.v);"
    script = once.script(body, fields="k:chararray, v:int, note:chararray")
    once.work.run(script, name="job", until_caught_up=True)
    columns = once.columns()
    assert "field:v" in columns and "field:note" not in columns
