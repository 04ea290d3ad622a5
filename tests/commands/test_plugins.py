"""Entry points that fail, or are not wanted. docs/extending.md has those that work."""

import pytest

from pigstream.model.errors import JobError, ScriptError

STREAM = "a = LOAD 'in' USING FileStream(); STORE a INTO 'out';"


@pytest.fixture
def broken(work, monkeypatch):
    points = "[pigstream.sources]\nMine = gone:Mine\nPigStorage = gone:Other\n"
    work.write("site/x-1.dist-info/entry_points.txt", f"{points}[pigstream.stores]\nmine = gone:S")
    monkeypatch.syspath_prepend(work.folder / "site")
    work.write("in", "a\n")


def test_built_in_names_never_look_at_entry_points(work, broken, monkeypatch):
    monkeypatch.setattr("pigstream.connectors.plugins.installed", pytest.fail)
    work.run(f"{STREAM} b = LOAD 'in'; STORE b INTO 'copy';", name="job")
    assert work.lines() == work.lines("copy") == ["a"]


def test_a_broken_or_misspelt_one_is_named(work, broken):
    with pytest.raises(JobError, match=r"job.pig:1.*Mine, which gone:Mine provides, failed"):
        work.run("a = LOAD 'in' USING com.example.Mine(); DUMP a;")
    with pytest.raises(ScriptError, match=r"did you mean Mine\?"):
        work.run("a = LOAD 'in' USING Mines(); DUMP a;")
    with pytest.raises(JobError, match="No module named 'gone'"):
        work.run(STREAM, state="mine://here")
    with pytest.raises(JobError, match=r"no store keeps state at mime://(?s:.*)mean mine://"):
        work.run(STREAM, state="mime://here")
