"""Each script in cases/ must write the rows that Apache Pig wrote."""

import pytest

import pigstream
from tests.pig import oracle

each_case = pytest.mark.parametrize("script", oracle.CASES, ids=lambda script: script.stem)


def outcome(script, out):
    try:
        pigstream.run(script, params=oracle.parameters(out))
    except pigstream.PigstreamError:
        if not script.stem.startswith("fails_"):
            raise
        return oracle.FAILS
    return oracle.outputs(out)


@each_case
def test_writes_pigs_rows(script, work):
    assert outcome(script, work.folder / "out") == oracle.expected(script)


@pytest.mark.slow
@each_case
def test_recorded_rows_are_pigs(script, pig):
    assert pig(script) == oracle.expected(script), pig.errors


def test_a_commands_further_output_is_kept_in_the_stored_folder(work):
    work.write("in", "a\tb\n")
    work.run("""
        DEFINE first `tee copy | cut -f 1 > firsts` OUTPUT('firsts', 'copy');
        STORE (STREAM (LOAD 'in') THROUGH first) INTO 'out';
    """)
    assert (work.lines("out"), work.lines("out/copy")) == (["a"], ["a\tb"])
    assert not (work.folder / "copy").exists()


@pytest.mark.parametrize("name", ["aggregates", "cogroup", "nested_operators", "udfs"])
def test_grouping_in_steps_and_holding_rows_on_disk_change_nothing(name, work, monkeypatch):
    monkeypatch.setattr("pigstream.topology.flow.HUGE_BYTES", 0)
    monkeypatch.setattr("pigstream.topology.combiners.STEP_ROWS", 1)
    monkeypatch.setattr("pigstream.operators.holding.MEMORY_BYTES", 0)
    script = oracle.HERE / "cases" / f"{name}.pig"
    assert outcome(script, work.folder / "out") == oracle.expected(script)
