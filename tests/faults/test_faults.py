"""A slice of `make faults`, and proof that its checker can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults import campaign, faults, rig
from tests.faults.checker import Violation
from tests.faults.subject import Subject


@pytest.fixture(scope="module")
def broker(broker):
    """Other tests use it too, so none restarts it."""
    return rig.Restartable(broker.server)


def inject(job, *cards):
    return [fired for fault, step in cards for fired in fault(job, step)]


@pytest.mark.slow
def test_a_seeded_slice(hbase, tmp_path):
    with rig.restartable_broker() as broker:
        tally = campaign.run(broker, hbase.address, tmp_path, 36, seed=1, jobs=3)
    assert tally.total() >= 36
    assert {"kill -9", "paused copy", "broker restart"} <= {kind for kind, _ in tally}


@pytest.mark.parametrize(
    "in_flight", [pytest.param(n, marks=pytest.mark.slow) for n in (1, 100)] + [10]
)
def test_offsets_follow_on_and_each_replay_has_its_cause(broker, tmp_path, in_flight):
    kills = ["before head", "after head", "after transaction.commit", "before file.rename"]
    with Subject(broker, None, tmp_path / "job", 1, in_flight) as job:
        cards = [(faults.pause, "before head"), *((faults.kill, s) for s in kills)]
        assert len(inject(job, *cards)) == 6
        _, causes = job.verify()
    del causes["fault"]  # a busy machine may add some
    assert causes == {"takeover": 1, "crash": 5, "stopped": 1}


@pytest.mark.slow
@pytest.mark.parametrize("mount", [True, False])
def test_a_full_disk_stops_the_job_and_rejects_nothing(broker, tmp_path, mount):
    with Subject(broker, None, tmp_path / "job", 1, 1, mount=mount) as job:
        cards = [(faults.fill_state, "before blobs"), (faults.fill_output, "after head")]
        assert [kind.split()[0] for kind, _ in inject(job, *cards)] == ["full", "full"]
        job.verify()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "fault", "step", "complaint"),
    [
        ("stale_marker", faults.kill, "after transaction.commit", "topic.* [1-9][0-9]* repeated"),
        ("lost_panes", faults.kill, "after head", "window ever: [1-9][0-9]* rows lost"),
        ("lost_open_batches", faults.kill, "after head", "would skip offsets"),
        ("no_fencing", faults.pause, "before head", "went back"),
    ],
)
def test_the_checker_catches_a_broken_protocol(broker, tmp_path, sabotage, fault, step, complaint):
    with (
        Subject(broker, None, tmp_path / "job", 1, 10, sabotage) as job,
        pytest.raises(Violation, match=complaint),
    ):
        inject(job, *[(fault, step)] * 3)
        job.verify()


def test_the_checker_shares_no_code_with_the_engine():
    code = "import sys, tests.faults.checker; print(*sys.modules)"
    root = Path(__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert "tests.faults.stored" in modules
    assert not [name for name in modules if name.startswith(("pigstream", "pigstate"))]
