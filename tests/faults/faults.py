"""Each fault takes a Subject and a step, yields what really fired, and leaves no run alive."""

import os
import signal
import sqlite3
import time
from contextlib import closing

from tests.faults import steps
from tests.faults.checker import require
from tests.faults.kafka_proxy import REQUESTS, KafkaProxy
from tests.support.proxy import Proxy

AT_RANDOM = "at random"
PUBLICATION = steps.TRANSACTION + steps.FILE
_SKIPS = {"file.sync": 6, "folder.sync": 20, "roll.done": 6, "leftover.remove": 8}
"""These come often, and in recovery too."""


def _trapped(job, action, step, skip=None, **more):
    """A run, and whether it has reached the step."""
    if skip is None:
        once = step.partition(" ")[2] in steps.RECOVERY
        skip = 0 if once else job.chance.randrange(_SKIPS.get(step.partition(" ")[2], 3))
    run = job.start(trap={"action": action, "step": step, "skip": skip, **more})
    published = run.events["after transaction.commit"]
    job.until(lambda: run.events["fired"] or len(published) > 60, run)
    return run, bool(run.events["fired"])


def _kill_at_random(job, run, within=0.1):
    moment = time.monotonic() + job.chance.uniform(0, within)
    job.until(lambda: time.monotonic() > moment, run)
    if job.kill(run):
        yield "kill -9", AT_RANDOM


def kill(job, step, skip=None):
    if step == AT_RANDOM:
        run = job.start()
        job.until(lambda: run.events["before first commit"], run)
        yield from _kill_at_random(job, run, within=1)
        return
    run, fired = _trapped(job, "kill", step, skip)
    if job.kill(run) and fired:
        yield "kill -9", step


def kill_reader(job, step):
    run = job.start("--processes=2")
    if job.progresses(run) and not run.met_outage():
        os.kill(job.chance.choice(run.events["reader"][-2:]), signal.SIGKILL)
        yield "kill -9", "a reading process"
        if job.until(lambda: len(run.events["after first commit"]) > 1, run):
            job.causes["fault"] += 1
            job.progresses(run)
    yield from _kill_at_random(job, run)


def pause(job, step):
    """The old copy wakes when the new one has just taken over, or has gone well ahead."""
    old, fired = _trapped(job, "pause", step)
    if not fired:
        yield from _kill_at_random(job, old)
        return
    new = job.start()
    took_over = job.until(lambda: new.events["after first commit"], new)
    if job.chance.random() < 0.7:
        job.progresses(new)
    old.signal(signal.SIGCONT)
    if not took_over:
        job.kill(old)
    elif step == "before takeover":  # it is the newer copy after all
        old, new = new, old
    if took_over and job.ends(old, 0, feeding=True):
        require("taken over" in old.log, f"the old copy did not say why it ended:\n{old.log}")
        yield "paused copy", step
        job.progresses(new)
    yield from _kill_at_random(job, new)


def _fill(job, step, disk):
    if not job.hbase and job.store.path.exists():  # a log with room to spare would hide the fault
        with closing(sqlite3.connect(job.store.path)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    filler = job.folder / disk / "filler"
    run, fired = _trapped(job, "fill", step, filler=job.disks[disk] and str(filler))
    if not fired:
        yield from _kill_at_random(job, run)
    elif job.ends(run, 1, feeding=True):
        error = run.log.rpartition("error:")[2]
        causes = ("disk is full", "No space left") if job.disks[disk] else ("I/O", "too large")
        clear = str(job.folder) in error and any(cause in error for cause in causes)
        require(clear and "bug" not in error, f"a full disk gave no clear error:\n{run.log}")
        yield f"full {disk} disk ({'tmpfs' if job.disks[disk] else 'RLIMIT_FSIZE'})", step
    filler.unlink(missing_ok=True)


def fill_state(job, step):
    return _fill(job, step, "state")


def fill_output(job, step):
    return _fill(job, step, "output")


def _cut(job, step, proxy, server):
    moment, request = step.split()
    with closing(proxy):
        once = request in ("InitProducerId", "scannerGetList")
        proxy.cut_once(request, moment, job.chance.randrange(2 if once else 5))
        run = job.start(**{server.lower(): proxy.address})
        published = run.events["after transaction.commit"]
        job.until(lambda: proxy.cuts or len(published) > 60, run)
        if proxy.cuts:
            yield f"dropped {server} connection", step
            job.progresses(run)
        yield from _kill_at_random(job, run)


def cut_kafka(job, step):
    return _cut(job, step, KafkaProxy(job.broker.address), "Kafka")


def cut_hbase(job, step):
    return _cut(job, step, Proxy(job.hbase), "HBase")


def restart_broker(job, step):
    """The run is held at the step just while the broker dies. Other jobs meet it where they are."""
    run, fired = _trapped(job, "pause", step)
    if fired:
        job.broker.restart(once_dead=lambda: run.signal(signal.SIGCONT))
        yield "broker restart", step
        job.progresses(run)
    yield from _kill_at_random(job, run)


def deck(hbase):
    """Each fault that a job on this store can meet, but for the broker's restart."""
    working = steps.around(steps.COMMIT + PUBLICATION)
    every = steps.around(steps.RECOVERY) + working
    calls = ["mutateRows", "checkAndPut", "getRowsWithColumns", "scannerGetList"]
    cards = {
        kill: 2 * every + 4 * [AT_RANDOM],
        kill_reader: [AT_RANDOM],
        pause: every,
        fill_output: ["before blobs", "after head", "after file.rename"],
        fill_state: [] if hbase else ["before blobs", "after blobs", "after transaction.commit"],
        cut_kafka: steps.around(REQUESTS.values()),
        cut_hbase: steps.around(calls) if hbase else [],
    }
    return [(fault, step) for fault, its_steps in cards.items() for step in its_steps]
