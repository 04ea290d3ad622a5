"""What a job would keep if it went on with an edited script. Nothing is written."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pigstate.journal import Journal
from pigstream.api.config import option, read_config
from pigstream.api.scripts import StrPath
from pigstream.api.stored import open_job
from pigstream.plan import nodes as n
from pigstream.plan.costs import endless_views
from pigstream.plan.graph import Plan
from pigstream.runtime import checkpoint
from pigstream.runtime.program import Program
from pigstream.topology.state.logs import series_of
from pigstream.topology.state.shapes import Running, Shape, Shapes, emitters, source_names

Fate = tuple[str, str, str]
"""What it is; `kept`, `new`, `unused` or `dropped`; and what that means."""


def fates(
    program: Program, name: str | None, state: StrPath | None, config: Path | None
) -> list[Fate]:
    """Raises the error that `run` would, if the script does not fit the job's state."""
    script, plan = Path(program.recipe.script.file), program.topology.plan
    job = option("name", name, read_config(config, script.parent), program.settings) or script.stem
    with open_job(job, state, config) as journal:
        checkpoint.resume(journal.progress, plan)
        stored = msgspec.convert(journal.progress, checkpoint.Checkpoint)
        shapes, next = stored.state, stored.next or 0
        return [
            *_sources(plan, shapes),
            *_named(plan, shapes, journal, next),
            *_written(plan, shapes),
        ]


def _sources(plan: Plan, shapes: Shapes) -> Iterator[Fate]:
    for name in (names := source_names(plan)):
        if name in shapes.sources:
            yield f"source {name}", "kept", "it is read on from its positions"
        else:
            yield f"source {name}", "new", "it starts at the first uncommitted batch"
    for name in shapes.sources:
        if name not in names:
            yield f"source {name}", "unused", "it is no longer read"


def _named(plan: Plan, shapes: Shapes, journal: Journal, next: int) -> Iterator[Fate]:
    for name, (store, *_) in plan.stores.items():
        if (shape := shapes.named.get(name)) is None:
            yield f"state {name}", "new", "it starts empty"
            continue
        rows = sum(blob.rows for blob in journal.blobs(series_of(store)))
        facts = [f"{rows:,} stored rows"]
        added = [
            column.removeprefix("field:") for column in store.stored if column not in shape.types
        ]
        facts += [f"{', '.join(added)} will be null in them"] * bool(added)
        for load in plan.all(n.Range):
            short = (next if shape.began is None else shape.since or 0) - (next + load.first)
            if load.name == name and not load.endless and short > 0:
                facts.append(f"{load.origin.alias} will be full in {short:,} batches")
        yield f"state {name}", "kept", "; ".join(facts)
        yield from _running(plan, name, shape)
    for name in shapes.named:
        if name not in plan.stores:
            yield f"state {name}", "unused", "it stays as it is, for a script that stores it again"


def _running(plan: Plan, name: str, shape: Shape) -> Iterator[Fate]:
    wanted = set()
    for view in endless_views(plan, name) if shape.since != shape.began else ():
        running, what = Running.of(view), f"running values of {view.origin.alias}"
        series = running.heir_of(shape.running)
        had = shape.running[series].aggregates if series else []
        wanted |= {(running.rows, aggregate) for aggregate in ("", *running.aggregates)}
        if series and set(had) >= set(running.aggregates):
            yield what, "kept", "they go on"
        else:
            which = "the new aggregates see" if series else "they see"
            yield what, "kept" if series else "new", f"{which} only the rows that are retained"
    stored = {
        (r.rows, aggregate) for r in shape.running.values() for aggregate in ("", *r.aggregates)
    }
    if stored - wanted and shape.since != shape.began:
        yield f"some running values of {name}", "dropped", "the script no longer computes them"


def _written(plan: Plan, shapes: Shapes) -> Iterator[Fate]:
    for name in (names := emitters(plan).values()):
        if name in shapes.emitted:
            yield f"changes to {name}", "kept", "only rows that differ from the last write go out"
        else:
            yield f"changes to {name}", "new", "every row goes out once"
    for name in shapes.emitted:
        if name not in names:
            yield f"changes to {name}", "dropped", "its keys get no tombstones"
