"""Runs a program to its end. A fault has one remedy: a new epoch, from the last commit."""

import hashlib
import logging
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from pigstate.errors import Fenced, Unavailable
from pigstate.journal import Journal
from pigstate.sqlite import SqliteStores
from pigstate.store import Store
from pigstream.connectors.files.sink import OWNER
from pigstream.language.commands import Command
from pigstream.model.connectors import Refused
from pigstream.model.errors import Fault, JobError
from pigstream.model.options import format_batch
from pigstream.model.outages import Outage
from pigstream.model.scratch import Scratch
from pigstream.plan.nodes import StoreWindow
from pigstream.runtime.checkpoint import Restart
from pigstream.runtime.coordinator import Coordinator, Job, Reassign
from pigstream.runtime.grunt import files
from pigstream.runtime.grunt.inspection import show
from pigstream.runtime.once import run_once
from pigstream.runtime.patience import Absence, GaveUp
from pigstream.runtime.positions import sources
from pigstream.runtime.program import Program
from pigstream.runtime.refusals import reject_refused
from pigstream.runtime.settings import Settings
from pigstream.runtime.stores import HBASE, scheme_of, stores_at
from pigstream.topology.rejects import describe_reject

log = logging.getLogger("pigstream")

PAUSES_AFTER_FAULTS = (1, 5)
"""Seconds. One fault more than these, with no progress between, ends the process."""
PAUSE_WHILE_AWAY = 2
HEALTHY_SECONDS = 600
"""An epoch that lasts this long counts as progress, so that an idle job's faults do not add up."""


def run(program: Program, settings: Settings, stopping: threading.Event) -> Counter[str]:
    """Returns counts of rows: read, late, missed, rejected, tombstones and written."""
    if not program.plan.streams:
        run_once(program, settings, stopping)
        return Counter()
    plan = program.topology.plan
    name = settings.name or Path(program.recipe.script.file).stem
    kept = settings.name is not None or any(source.timing.live for source in sources(plan))
    with Scratch() as scratch:
        stores = stores_at(settings.state)  # a wrong address is an error even if it is not used
        if not kept:
            stores = SqliteStores(Path(scratch), durable=False)
        where = stores.describe(name) if kept else "throwaway state (--name keeps it)"
        log.info(
            "job %s: batches of %s, %s", name, format_batch(plan.interval, plan.batch_rows), where
        )
        counts_in_hbase = any(window.counted for window in plan.all(StoreWindow))
        if counts_in_hbase and scheme_of(settings.state) != HBASE:
            log.info(
                "WindowHbaseStore uses that store too: this run has no --state hbase://HOST:PORT"
            )
        if not kept:  # to a sink, it is the same job only if it reads the same files
            inputs = "\n".join(source.name for source in sources(plan))
            name = f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
        job = Job(program, settings, name, Path(scratch), stopping)
        with closing(stores.open(name, create=True)) as store:
            _run_commands(program, is_new=not Journal(store).progress)
            _run_epochs(job, store)
    _summarise(job, kept)
    return job.counts


def _run_commands(program: Program, *, is_new: bool) -> None:
    """Before the stream starts, wherever in the script they stand."""
    live = any(source.timing.live for source in sources(program.plan))
    for number, command in enumerate(program.statements):
        if isinstance(command, Command):
            if not command.waits:
                show(program, number, command)
            elif is_new:
                files.run(command, spare=partial(_spare_live_output, live=live))


def _spare_live_output(path: Path, *, live: bool) -> None:
    """A run on bounded files marks its output as complete, and can write it again."""
    for folder in (mark.parent for mark in path.rglob(OWNER) if mark.is_file()):
        if live or not (folder / "_SUCCESS").exists():
            hint = "to go on from that job, give its --state and --name; or remove it yourself"
            raise JobError(f"will not remove {folder}: an earlier job streamed into it", hint)


def _run_epochs(job: Job, store: Store) -> None:
    faults = spans = 0
    absence = Absence()
    while True:
        began = time.monotonic()
        try:
            journal = job.owned.successor() if job.owned else Journal(store)
            _run_epoch(job, journal)
            with suppress(Unavailable):  # all is committed, and the next run sweeps
                journal.delete_garbage()
            return None
        except Reassign:
            job.restart = Restart("reassigned", "the partitions or their readers changed")
        except Refused as refused:
            job.restart = Restart("fault", f"{refused.sink} refused some output")
        except Fenced as reason:
            return log.info("stopping: %s", reason)
        except GaveUp as doing:
            return log.info("stopped while %s; the next run goes on from the last commit", doing)
        except Outage as away:
            if not job.owned:  # the address is more likely wrong
                raise
            job.restart = Restart("fault", away.message)
            absence.goes_on(away)
            if job.stopping.wait(PAUSE_WHILE_AWAY):
                return None
        except (Fault, Unavailable) as error:
            fault = error if isinstance(error, Fault) else _store_away(error)
            stuck = job.counts["spans"] == spans and time.monotonic() - began < HEALTHY_SECONDS
            faults, spans = (faults if stuck else 0) + 1, job.counts["spans"]
            if not job.owned or faults > len(PAUSES_AFTER_FAULTS):
                raise fault from error.__cause__
            job.restart = Restart("fault", fault.message)
            log.warning("%s; going on from the last commit", fault.message)
            if job.stopping.wait(PAUSES_AFTER_FAULTS[faults - 1]):
                return None


def _run_epoch(job: Job, journal: Journal) -> None:
    try:
        Coordinator(job, journal).run()
    except Refused as refused:
        reject_refused(job, journal.successor(), refused)
        raise
    except JobError:
        # A deposed copy may trip over its successor's output before it next looks at the head.
        if job.owned is journal:
            with suppress(Unavailable):
                journal.check_owner()
        raise


def _store_away(error: Unavailable) -> Fault:
    return Fault(str(error), "once it is back, run the job again: it goes on from its last commit")


def _summarise(job: Job, kept: bool) -> None:
    counts = job.counts
    parts = [f"read {counts['read']:,} rows", f"wrote {counts['written']:,}"]
    notable = {"late": "late", "missed": "after their batches closed", "tombstones": "tombstones"}
    parts += [f"{counts[key]:,} {words}" for key, words in notable.items() if counts[key]]
    log.info("%s", ", ".join(parts))
    for line in job.failed_casts.lines():
        log.warning("%s", line)
    if counts["open"]:
        fate = "kept for the next run" if kept else "not written"
        log.info("the rows of %d open batch(es) are %s", counts["open"], fate)
    if counts["rejected"]:
        listing = f"pigstream rejects {job.name}" if kept else "run with --name to keep them"
        log.warning("rejected %s row(s) (%s), such as:", f"{counts['rejected']:,}", listing)
        for row in job.first_rejects:
            log.warning("  %s", describe_reject(row))
