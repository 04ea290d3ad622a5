"""Random scripts, ranges, arrival orders, gaps and restarts, against brute force."""

import random
import threading
from collections import Counter, defaultdict

import pytest

from pigstate.journal import Journal
from pigstream.language.parameters import substitute
from pigstream.model.endpoints import Endpoints
from pigstream.plan.rules import REQUIRED, RULES
from pigstream.runtime import jobs
from pigstream.runtime.program import Program, Recipe
from pigstream.runtime.settings import Settings
from tests.streams.random_scripts import SIDE, Script
from tests.support.captured import Captured

TINY_LIMITS = {
    "pigstate.multimap.FEWEST_SWEPT": 0,
    "pigstate.slider.LONGEST_PART": 3,
    "pigstate.window.BLOB_ROWS": 3,
    "pigstate.window.CACHED_BYTES": 0,
    "pigstate.window.PACKED_BLOBS": 4,
    "pigstream.runtime.schedule.FORECAST_BATCHES": 4,
    "pigstream.runtime.schedule.SPAN_ROWS": 200,
    "pigstream.topology.state.kept.MOVED_ROWS": 5,
    "pigstream.topology.state.snapshots.QUICK_ROWS": 0,
    "pigstream.topology.state.keeper.SPARE_ROWS": 0,
}


class Crash(BaseException):
    pass


def write_input(work, rng):
    """Three files in no order. Returns each batch's rows in their order of arrival."""
    rows, batch = [], rng.choice([-7, 1_700_000_000])
    for _ in range(rng.randint(8, 24)):
        batch += rng.choice([1, 1, 1, 1, 2, 5, 14])
        for _ in range(rng.randint(1, 5)):
            key, value = rng.choice(["a", "a", "b", "c", None]), rng.choice([-2, 1, 1, 2, 3, None])
            rows.append((batch * 1000 + rng.randrange(1000), key, value))
    rng.shuffle(rows)
    arrivals = defaultdict(list)
    for number in range(3):
        work.write(f"in/{number}", rows[number::3])
        reached = {}
        for row in rows[number::3]:
            batch = row[0] // 1000
            reached[batch] = max(row[0], reached.get(batch, row[0]))
            arrivals[batch].append((reached[batch], row))
    work.write("side", SIDE)
    return {b: [r for _, r in sorted(own, key=lambda x: x[0])] for b, own in arrivals.items()}


def check(work, monkeypatch, seed, state, rules=RULES):
    rng, commit, ends = random.Random(seed), Journal.commit, []
    script = Script(rng, write_input(work, rng))
    print(script.text)
    for setting, value in TINY_LIMITS.items():
        if rng.random() < 0.5:
            monkeypatch.setattr(setting, value)
    chance = rng.choice([0, 0.1, 0.25])

    def unreliable(journal, progress):
        crashes = (
            progress["next"] is not None and progress["next"] not in ends and rng.random() < chance
        )
        if not crashes or rng.random() < 0.5:
            commit(journal, progress)
            ends.append(progress["next"])
        if crashes:
            raise Crash

    monkeypatch.setattr(Journal, "commit", unreliable)
    monkeypatch.setattr("pigstream.runtime.coordinator.COMMIT_SECONDS", 0)
    output = Captured(monkeypatch)
    program = Program(Recipe(substitute("job.pig", script.text, {}), Endpoints(), {}, rules))
    settings = Settings("job", state, longest_span=rng.choice([1, 3, 7, 4096, 4096]))
    while True:
        try:
            jobs.run(program, settings, threading.Event())
            break
        except Crash:
            pass

    def spelled(row):
        return row and " ".join("" if value is None else str(value) for value in row)

    for topic, expected in script.expected(ends[-1]).items():
        wanted = Counter({(b, key, spelled(row)): n for (b, key, row), n in expected.items()})
        written = Counter(output.records(topic))
        assert not (written - wanted or wanted - written), (
            f"{written - wanted}, not {wanted - written}"
        )


def seeds(quick, slow):
    later = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))
    return pytest.mark.parametrize("seed", [*range(quick), *later])


@seeds(40, 200)
def test_a_random_script_writes_what_brute_force_does(work, monkeypatch, seed):
    check(work, monkeypatch, seed, "state")


@seeds(8, 30)
def test_so_it_does_on_each_store(work, monkeypatch, state, seed):
    check(work, monkeypatch, f"stores {seed}", state)


@seeds(10, 40)
def test_so_it_does_when_all_state_is_read_whole(work, monkeypatch, seed):
    check(work, monkeypatch, f"whole {seed}", "state", REQUIRED)
