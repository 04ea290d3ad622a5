"""Runs a program to its end. A fault has one remedy: a new epoch, from the last commit."""

import hashlib
import logging
import tempfile
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

from pigstate.errors import Fenced
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStore
from pigstate.store import Store
from pigstream.model.errors import Fault
from pigstream.model.options import format_duration
from pigstream.runtime.coordinator import Coordinator, Job, Reassign
from pigstream.runtime.once import run_once
from pigstream.runtime.patience import GaveUp
from pigstream.runtime.positions import sources
from pigstream.runtime.program import Program
from pigstream.runtime.settings import Settings, state_file
from pigstream.topology.rejects import describe_reject

log = logging.getLogger("pigstream")

PAUSES_AFTER_FAULTS = (1, 5)
"""Seconds. One fault more than these, with no progress between, ends the process."""


def run(program: Program, settings: Settings, stopping: threading.Event) -> Counter[str]:
    """Returns counts of rows: read, late, missed, rejected, tombstones and written."""
    plan = program.topology.plan
    if not plan.streams:
        run_once(program.topology, stopping)
        return Counter()
    name = settings.name or Path(program.recipe.script.file).stem
    kept = settings.name is not None or any(source.timing.live for source in sources(plan))
    with tempfile.TemporaryDirectory(prefix="pigstream-") as scratch:
        path = state_file(settings.state if kept else Path(scratch), name)
        where = f"the embedded store at {path}" if kept else "throwaway state (--name keeps it)"
        log.info("job %s: batches of %s, %s", name, format_duration(plan.interval), where)
        if any(window.counted for window in plan.windows.values()):
            log.info(
                "WindowHbaseStore uses that store too: this run has no --state hbase://HOST:PORT"
            )
        if not kept:  # to a sink, it is the same job only if it reads the same files
            inputs = "\n".join(source.name for source in sources(plan))
            name = f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
        job = Job(program, settings, name, Path(scratch), stopping)
        with closing(SqliteStore(path, durable=kept)) as store:
            _run_epochs(job, store)
    _summarise(job, kept)
    return job.counts


def _run_epochs(job: Job, store: Store) -> None:
    faults = spans = 0
    while True:
        try:
            if job.owned:
                job.owned.check_owner()  # or two copies would take the job from each other for ever
            return Coordinator(job, Journal(store)).run()
        except Reassign:
            continue
        except Fenced as reason:
            return log.info("stopping: %s", reason)
        except GaveUp as doing:
            return log.info("stopped while %s; the next run goes on from the last commit", doing)
        except Fault as fault:
            faults, spans = (faults if job.counts["spans"] == spans else 0) + 1, job.counts["spans"]
            if not job.owned or faults > len(PAUSES_AFTER_FAULTS):
                raise
            log.warning("%s; going on from the last commit", fault.message)
            if job.stopping.wait(PAUSES_AFTER_FAULTS[faults - 1]):
                return None


def _summarise(job: Job, kept: bool) -> None:
    counts = job.counts
    parts = [f"read {counts['read']:,} rows", f"wrote {counts['written']:,}"]
    notable = {"late": "late", "missed": "after their batches closed", "tombstones": "tombstones"}
    parts += [f"{counts[key]:,} {words}" for key, words in notable.items() if counts[key]]
    log.info("%s", ", ".join(parts))
    if counts["open"]:
        fate = "kept for the next run" if kept else "not written"
        log.info("the rows of %d open batch(es) are %s", counts["open"], fate)
    if counts["rejected"]:
        listing = f"pigstream rejects {job.name}" if kept else "run with --name to keep them"
        log.warning("rejected %s row(s) (%s), such as:", f"{counts['rejected']:,}", listing)
        for row in job.first_rejects:
            log.warning("  %s", describe_reject(row))
