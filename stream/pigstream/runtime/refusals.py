"""Committed output that its sink refuses. One commit moves those rows to the rejects."""

from collections import Counter

import polars as pl

from pigstate import BATCH
from pigstate.journal import Journal
from pigstream.model.connectors import VALUE, Refused
from pigstream.plan.nodes import Store
from pigstream.runtime import checkpoint
from pigstream.runtime.coordinator import Job
from pigstream.runtime.publisher import series_of
from pigstream.runtime.rejected import Rejected
from pigstream.topology.rejects import SCHEMA


def reject_refused(job: Job, journal: Journal, refused: Refused) -> None:
    """Between epochs, so that nothing else is staged, and nobody is publishing the chunk."""
    bad = refused.reasons.is_not_null()
    if not (count := int(bad.sum())):
        return
    plan, series = job.program.topology.plan, series_of(refused.sink)
    origin = next(store.origin for store in plan.all(Store) if store.sink.name == refused.sink)
    if not journal.take_over_if_settled():
        return
    job.owned = journal
    rejects = pl.DataFrame(schema=SCHEMA)
    # Chunks are published in the order that they were added, so later ones are added again too.
    for blob in [blob for blob in journal.blobs(series) if blob.last >= refused.number]:
        rows = journal.load(blob)
        if blob.last == refused.number:
            rejects = rows.filter(bad).select(
                BATCH,
                line=pl.lit(origin.place.line, pl.Int64),
                origin=pl.lit(origin.alias),
                reason=refused.reasons.drop_nulls(),
                data=VALUE,
            )
            rows = rows.filter(~bad)
        journal.drop(blob)
        journal.add(series, blob.first, blob.last, rows)
    progress = checkpoint.resume(journal.progress, plan)
    Rejected(journal, progress.totals.get("rejected", 0)).add(rejects)
    totals = Counter(progress.totals)
    totals.update(rejected=count, written=-count)
    progress.totals = dict(totals)
    journal.commit(progress.as_progress())
    job.counts.update(rejected=count, written=-min(count, job.counts["written"]))
    job.first_rejects += rejects.head(3 - len(job.first_rejects)).to_dicts()
