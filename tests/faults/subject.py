"""The job under test: its input, its runs, and its comparison with an undisturbed twin."""

import json
import random
import signal
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from confluent_kafka import Producer

from tests.faults import checker, rig, stored
from tests.faults.checker import require
from tests.support.broker import eventually

MINUTE, FIRST_BATCH, PARTITIONS = 60_000, 16_000_000, 2
PATIENCE = 150


class Feed:
    """Rows come out of order, but never late, so each one's batch depends only on its time."""

    def __init__(self, broker, seed):
        self.topic, self.rows = broker.topic(PARTITIONS), 0
        self.reached = {f"{self.topic}[{number}]": [] for number in range(PARTITIONS)}
        self._chance, self._time = random.Random(seed), FIRST_BATCH * MINUTE
        self._broker, self._failures = broker, (failures := [])
        reports = {
            "delivery.report.only.error": True,
            "on_delivery": lambda e, _: failures.append(e),
        }
        self._producer = Producer(broker.settings(**{"enable.idempotence": True}, **reports))

    def send(self, batches):
        """Never during a restart: a row that was not sent would seem one that was not read."""
        with self._broker.lock:
            eventually(
                lambda: (
                    self._producer.list_topics(self.topic, PATIENCE).topics[self.topic].partitions
                )
            )
            self._send(batches)
        assert not self._failures, self._failures

    def _send(self, batches):
        chance = self._chance
        for _ in range(3 * batches):
            self._time += MINUTE // 3
            for partition, reached in enumerate(self.reached.values()):
                at, user = self._time + chance.randrange(30_000), f"u{chance.randrange(20)}"
                row = json.dumps({"id": self.rows, "user": user, "amount": chance.randrange(1000)})
                reached.append(max([at // MINUTE, *reached[-1:]]))
                value = row[:-5] if self.rows % 23 == 7 else row
                self._producer.produce(self.topic, value, partition=partition, timestamp=at)
                self.rows += 1
        assert not self._producer.flush(PATIENCE)


class Subject(ExitStack):
    """`in_flight` batches are open at any time, and up to as many more come at once."""

    def __init__(self, broker, hbase, folder, seed, in_flight, sabotage=None, mount=True):
        super().__init__()
        self.broker, self.hbase, self.folder = broker, hbase, folder
        self.chance, self._sizes = random.Random(seed), random.Random(seed)
        self.name, self._in_flight, self._sabotage = f"f{uuid.uuid4().hex[:8]}", in_flight, sabotage
        self.runs, self.causes, self._mount = [], Counter(), mount
        self.feed = Feed(broker, seed)

    def __enter__(self):
        self.folder.mkdir()
        self.launcher = self.enter_context(closing(rig.Launcher(self.folder)))
        self.disks = {
            name: self.enter_context(rig.small_disk(self.folder / name, self._mount))
            for name in ("state", "output")
        }
        for name in (self.name, f"{self.name}-calm"):
            self.broker.topic(2, f"{name}-rows")
            self.broker.topic(2, f"{name}-changes")
        self.store = stored.InSqlite(self.folder / "state", self.name)
        if self.hbase:
            self.store = stored.InHBase(self.hbase, "faults", self.name)
        self.watch = checker.Watch(self.store, self.feed.reached)
        self.feed.send(self._in_flight + 20)
        return self

    def start(self, *flags, trap=None, kafka=None, hbase=None):
        """With work waiting for it."""
        state = f"hbase://{hbase or self.hbase}/faults" if self.hbase else self.folder / "state"
        arguments = self._arguments(self.name, state, self.folder / "output", kafka)
        if not {"--drain", "--until-caught-up"} & {*flags}:
            self._feed()
        changes = self.broker.changes
        run = self.launcher.start(
            arguments=[*arguments, *flags], disturbed=True, trap=trap, sabotage=self._sabotage
        )
        run.met_outage = lambda: changes % 2 or self.broker.changes != changes
        self.runs.append(run)
        return run

    def _arguments(self, name, state, out, kafka=None):
        values = {"source": self.feed.topic, "lateness": f"{self._in_flight}m", "name": name}
        return [
            *("run", str(Path(__file__).with_name("job.pig")), f"--name={name}"),
            *(f"--state={state}", f"--kafka={kafka or self.broker.address}", "--processes=1"),
            *(f"-p{key}={value}" for key, value in {**values, "out": out}.items()),
        ]

    def _feed(self):
        self.feed.send(self._sizes.randint(1, max(2, self._in_flight)))

    def until(self, done, run, feeding=True):
        """Feeds the job and watches its commits. False if the run ends first."""
        deadline = time.monotonic() + PATIENCE
        while True:
            ended = run.ended
            self.watch.look()
            if (result := done()) or ended:
                return bool(result)
            if time.monotonic() > deadline:
                run.signal(signal.SIGUSR1)  # it prints where each thread is
                time.sleep(2)
                read = f"{self.watch.read} of {self.feed.rows} rows"
                raise checker.Violation(f"the job is stuck, having read {read}:\n{run.log}")
            if feeding and self.watch.read == self.feed.rows:
                self._feed()
            time.sleep(0.03)

    def progresses(self, run):
        """Whether the run goes on to commit more batches and to publish."""
        self.watch.look()
        batch, published = self.watch.next, run.events["after transaction.commit"]
        count = len(published)
        return self.until(lambda: self.watch.next > batch and len(published) > count + 1, run)

    def ends(self, run, status, feeding=False):
        """False if it failed as it may, because the broker was away."""
        self.until(lambda: run.ended, run, feeding)
        if run.status == 1 and run.met_outage() and "Kafka" in run.log.rpartition("error:")[2]:
            return False
        require(run.status == status, f"a run ended with {run.status}, not {status}:\n{run.log}")
        return True

    def kill(self, run):
        run.signal(signal.SIGKILL)
        return self.ends(run, -signal.SIGKILL)

    def verify(self):
        """State is compared at a pause, while it is full, and output once the stream has ended.
        Returns the number of rows compared, and the job's own count of restarts."""
        name, folder = f"{self.name}-calm", self.folder / "calm"
        arguments = self._arguments(name, folder, folder)

        def finish(flag):
            calm = self.launcher.start(arguments=[*arguments, flag])
            assert self.ends(self.start(flag), 0)
            self.until(lambda: False, calm, feeding=False)
            assert calm.status == 0, calm.log

        finish("--until-caught-up")
        require(self.watch.read == self.feed.rows, "some of the input was never read")
        expected = checker.state_of(stored.InSqlite(folder, name))
        rows = checker.compare(checker.state_of(self.store), expected)
        checker.check_blobs(self.store)
        finish("--drain")
        expected = checker.output_of(self.broker.messages, name, folder)
        found = checker.output_of(self.broker.messages, self.name, self.folder / "output")
        rows += checker.compare(found, expected)
        least, most = (
            sum(len(run.events[f"{moment} first commit"]) for run in self.runs)
            for moment in ("after", "before")
        )
        return rows, checker.check_restarts(self.store, least, most, self.causes)
