"""Views, spans, processes and restarts change how a job runs, and never what it writes."""

import random
import threading
from collections import Counter

import pytest

from pigstate.sqlite import SqliteStore
from pigstream.connectors.files.sink import FolderWriter
from pigstream.language.parameters import substitute
from pigstream.model.endpoints import Endpoints
from pigstream.plan.nodes import Lookup, View
from pigstream.plan.rules import REQUIRED, RULES
from pigstream.runtime import jobs
from pigstream.runtime.program import Program, Recipe
from pigstream.runtime.settings import Settings
from tests.streams.scripts import CASES, SIDE, START
from tests.support.references import by_batch
from tests.support.workspace import tab_separated

READ_ALL_PANES_AGAIN = REQUIRED


class Scenario:
    """Seeded rows in three files, in no order and with gaps, and a seeded range."""

    def __init__(self, work, seed):
        self.work, rng = work, random.Random(seed)
        self.last = -rng.choice([0, 0, 1, 3])
        self.first = self.last - rng.choice([0, 1, 2, 7])
        self.rows, batch = [], rng.choice([-3, 1_700_000_000])
        for _ in range(rng.randint(8, 16)):
            batch += rng.choice([1, 1, 1, 2, 5, 10_000])
            for _ in range(rng.randint(1, 7)):
                key, value = rng.choice(["a", "a", "b", "c", None]), rng.choice([-2, 1, 1, 3, None])
                self.rows.append((batch * 1000 + rng.randrange(1000), key, value))
        rng.shuffle(self.rows)
        for number in range(3):
            work.write(f"in/{number}", self.rows[number::3])
        work.write("side", SIDE)
        self.runs = 0

    def program(self, script, rules=RULES):
        values = {"first": str(self.first), "last": str(self.last), "out": f"out{self.runs}"}
        return Program(Recipe(substitute("job.pig", script, values), Endpoints(), {}, rules))

    def run(self, script, rules=RULES, **settings):
        self.runs += 1
        jobs.run(self.program(script, rules), Settings(**settings), threading.Event())
        return Counter(self.work.lines(f"out{self.runs}"))

    def expected(self, reference):
        panes = by_batch([(time, (key, value)) for time, key, value in self.rows], 1000)
        lines = Counter()
        for batch in {pane + later for pane in panes for later in range(1 - self.first)}:
            numbers = range(batch + self.first, batch + self.last + 1)
            in_range = [row for number in numbers for row in panes.get(number, [])]
            rows = reference(panes.get(batch, []), in_range)
            lines.update(tab_separated((batch, *row)) for row in rows)
        return lines


def seeds(quick, slow):
    later = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow))
    return pytest.mark.parametrize("seed", [*range(quick), *later])


each_case = pytest.mark.parametrize("name", CASES)


@seeds(3, 12)
@each_case
def test_views_equal_reading_all_panes_again_and_plain_python(work, name, seed):
    case, scenario = CASES[name], Scenario(work, f"{name}{seed}")
    plan = scenario.program(case.script).topology.plan
    if scenario.first < scenario.last:  # a single batch is no more to read than to probe
        assert len(plan.all(View)) == case.views
        assert bool(plan.all(Lookup)) == name.endswith("probe")
    assert not scenario.program(case.script, READ_ALL_PANES_AGAIN).topology.plan.all(View)

    expected = scenario.expected(case.reference)
    assert scenario.run(case.script) == expected
    assert scenario.run(case.script, READ_ALL_PANES_AGAIN) == expected


@seeds(1, 5)
@each_case
def test_span_length_changes_nothing(work, name, seed):
    case, scenario = CASES[name], Scenario(work, f"spans{name}{seed}")
    for longest in (1, 2, 5):
        assert scenario.run(case.script, longest_span=longest) == scenario.expected(case.reference)


@seeds(1, 3)
@pytest.mark.parametrize("processes", [2, 3])
def test_process_count_changes_nothing(work, processes, seed):
    scenario = Scenario(work, f"processes{seed}")
    everything = START + "".join(
        f"{case.body} tagged = FOREACH result GENERATE BATCH_ID(), *;"
        f"STORE tagged INTO '$out/{name}';"
        for name, case in CASES.items()
    )
    scenario.run(everything, processes=processes)
    for name, case in CASES.items():
        assert Counter(work.lines(f"out1/{name}")) == scenario.expected(case.reference), name


@each_case
def test_tiny_limits_on_memory_change_nothing(work, name, monkeypatch):
    for setting, value in {
        "pigstate.window.BLOB_ROWS": 3,
        "pigstate.window.CACHED_BYTES": 0,
        "pigstream.connectors.files.stream.CHUNK_BYTES": 150,
        "pigstream.connectors.files.stream.BLOCK_BYTES": 70,
        "pigstream.runtime.publisher.CHUNK_ROWS": 5,
        "pigstream.runtime.schedule.SPAN_ROWS": 40,
        "pigstream.runtime.spans.PIECE_BYTES": 100,
        "pigstream.topology.inbox.PIECE_BYTES": 100,
        "pigstream.topology.inbox._MOST_PIECES": 1,
        "pigstream.topology.state.kept.MOVED_ROWS": 2,
        "pigstream.topology.tasks.LARGE_BATCH_ROWS": 1,
    }.items():
        monkeypatch.setattr(setting, value)
    case, scenario = CASES[name], Scenario(work, f"limits{name}")
    assert scenario.run(case.script, buffer=600) == scenario.expected(case.reference)


class Crash(BaseException):
    pass


@seeds(1, 4)
@pytest.mark.parametrize("name", ["range", "totals", "probe", "sums"])
def test_a_crash_at_any_step_of_a_commit_changes_nothing(work, name, seed, monkeypatch):
    rng, crashes = random.Random(seed), Counter()

    def unreliable(owner, method):
        def call(*arguments, original=getattr(owner, method)):  # noqa: B008
            for moment in ("before", "after"):
                result = original(*arguments) if moment == "after" else None
                if rng.random() < 0.06:
                    crashes[method, moment] += 1
                    raise Crash
            return result

        monkeypatch.setattr(owner, method, call)

    for method in ("put", "swap", "delete"):
        unreliable(SqliteStore, method)
    unreliable(FolderWriter, "publish")
    monkeypatch.setattr("pigstream.runtime.coordinator.COMMIT_SECONDS", 0)
    case, scenario = CASES[name], Scenario(work, f"crash{name}{seed}")
    program = scenario.program(case.script)
    while True:
        try:
            jobs.run(program, Settings(name="job", longest_span=3), threading.Event())
            break
        except Crash:
            pass
    assert crashes
    assert Counter(work.lines("out0")) == scenario.expected(case.reference)
