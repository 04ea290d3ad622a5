"""What a commit records of each named state, and whether an edited script still fits it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from pigstate import FOREVER
from pigstream.model.errors import JobError
from pigstream.model.types import Field, public_names
from pigstream.plan import nodes as n
from pigstream.plan.costs import endless_views, needs_every_row
from pigstream.plan.graph import Plan
from pigstream.plan.spelling import Spelling, spell_type

WAYS_ON = "put the script back as it was, or start a new job with --name"


class Running(msgspec.Struct):
    """What a snapshot of a view of `*` holds, as plan/spelling.py names it."""

    rows: str
    aggregates: list[str]

    @classmethod
    def of(cls, view: n.View) -> "Running":
        spelling = Spelling(view)
        return cls(spelling.rows, sorted({spelling.fields[fold.output] for fold in view.folds}))

    def heir_of(self, stored: Mapping[str, "Running"]) -> str | None:
        """The snapshot of the same groups that has most of these aggregates."""
        alike = {series: other for series, other in stored.items() if other.rows == self.rows}
        return max(
            alike, key=lambda s: len({*alike[s].aggregates} & {*self.aggregates}), default=None
        )


class Shape(msgspec.Struct, omit_defaults=True):
    function: str
    types: dict[str, str]
    """Of every column that a pane may hold."""
    key: list[str]
    began: int | None = None
    """The first batch of the STORE's unbroken run."""
    since: int | None = None
    """No pane from this batch on has been dropped."""
    running: dict[str, Running] = {}
    """By their series, the snapshots that stand for dropped panes."""
    partial: bool = False
    """Something reads `*` that was added after panes had been dropped."""
    # A log holds rows that have expired or ended, so it must be read as it was written.
    ttl: int = FOREVER
    gap: int = 0
    longest: int | None = None


class Emitted(msgspec.Struct):
    key: list[str]
    program: str = ""
    """The digest of the script that made the last write."""


class Version(msgspec.Struct):
    """Of a side table with `refresh=`."""

    files: str | None = None
    """A digest of their names, sizes and times. None before the first load."""
    looked: int = 0
    batch: int = 0
    """When a newer one was last looked for, by the wall clock and by the job's."""


class Shapes(msgspec.Struct):
    named: dict[str, Shape] = {}
    emitted: dict[str, Emitted] = {}
    """For each STORE with `emit=changes`."""
    sources: list[str] = []
    versions: dict[str, Version] = {}
    ran: list[str] = []
    """The statements on nothing but tables that have had their first run."""


def destinations(outputs: Iterable[n.Output]) -> dict[n.Node, str]:
    """A name for each output that does not depend on its alias or line."""
    names: dict[n.Node, str] = {}
    taken: Counter[str] = Counter()
    for node in outputs:
        name = node.sink.name if isinstance(node, n.Store) else getattr(node, "name", "")
        taken[name] += 1
        names[node] = name if taken[name] == 1 else f"{name} ({taken[name]})"
    return names


def emitters(plan: Plan) -> dict[n.Node, str]:
    return destinations(store for store in plan.all(n.Store) if store.changes_by)


def source_names(plan: Plan) -> list[str]:
    """Each topic of a list counts by itself."""
    names = (load.source.name for load in plan.streams)
    parts = (
        x.replace(",", ",kafka:").split(",") if re.match(r"kafka:[^^]", x) else [x] for x in names
    )
    return list(dict.fromkeys(name for part in parts for name in part))


def typed_names(store: n.Store) -> dict[Field, str]:
    fields = (*store.schema, *(key for key in store.changes_by if key not in store.schema))
    return {
        f: f"{name}:{spell_type(f.type)}"
        for f, name in zip(fields, public_names(fields), strict=True)
    }


def fit(shapes: Shapes, plan: Plan) -> None:
    """Note what is new. Raises JobError if the plan cannot use what is stored."""
    for name, (store, *_) in plan.stores.items():
        types = {c: spell_type(f.type) for c, f in zip(store.columns, store.schema, strict=True)}
        shape = shapes.named.setdefault(name, Shape(store.function, types, list(store.key)))
        if change := _change(store, shape, types) or _lost_view(plan, name, shape):
            message = f"{name} no longer fits the job's state: {change}"
            raise JobError(message, f"store under another name, {WAYS_ON}", store.origin.place)
        shape.types |= types
    for name in shapes.named.keys() - plan.stores.keys():
        shapes.named[name].began = None

    emitted = {}
    for node, name in emitters(plan).items():
        assert isinstance(node, n.Store)
        key = [typed_names(node)[field] for field in node.changes_by]
        emitted[name] = shapes.emitted.get(name, Emitted(key))
        if emitted[name].key != key:
            message = (
                f"changes went to {name} by {', '.join(emitted[name].key)}, not {', '.join(key)}"
            )
            raise JobError(message, f"write somewhere else, {WAYS_ON}", node.origin.place)
    shapes.emitted, shapes.sources = emitted, source_names(plan)


def _change(store: n.StoreState, shape: Shape, types: dict[str, str]) -> str | None:
    if shape.function != store.function:
        return f"it was stored with {shape.function}"
    if shape.key != list(store.key):
        was, now = (_listed(key) or "nothing" for key in (shape.key, store.key))
        return f"its key was {was}, and is now {now}"
    if not any(column in shape.types for column in types if column.startswith("field:")):
        return f"it holds {_listed(shape.types)}, and none of those is stored now"
    for column, type in types.items():
        if shape.types.get(column, type) != type:
            return f"its {_listed([column])} was {shape.types[column]} and is now {type}"
    return None


def _lost_view(plan: Plan, name: str, shape: Shape) -> str | None:
    """Dropping an aggregate of `*` or adding one is an edit. Doing both looks like changing it."""
    if shape.since == shape.began:
        return None
    views = {view: Running.of(view) for view in endless_views(plan, name)}
    lost = {old.rows for old in shape.running.values()} - {new.rows for new in views.values()}
    fresh: list[n.Node] = [
        r for r in plan.all(n.Range) if r.name == name and needs_every_row(plan, r)
    ]
    for view, new in views.items():
        series = new.heir_of(shape.running)
        alike = (old for old in shape.running.values() if old.rows == new.rows)
        scattered = {a for old in alike for a in old.aggregates} & {*new.aggregates}
        if series is None:
            fresh.append(view)
        elif not scattered.issubset(shape.running[series].aggregates):
            return f"{view.origin.alias} would have to combine running values that are kept apart"
    if lost and fresh:
        rest = "and the rows behind its running values are gone"
        return f"{fresh[0].origin.alias} now reads * with another key or filter, {rest}"
    return None


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(column.removeprefix("field:") for column in columns)
