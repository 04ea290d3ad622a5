"""What a commit records of each named state, and whether an edited script still fits it."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from pigstate import FOREVER
from pigstream.model.errors import JobError
from pigstream.model.types import Field, public_names
from pigstream.plan import nodes as n
from pigstream.plan.costs import endless_views
from pigstream.plan.graph import Plan
from pigstream.plan.spelling import Spelling, spell_type

WAYS_ON = "put the script back as it was, or start a new job with --name"


class Shape(msgspec.Struct, omit_defaults=True):
    function: str
    types: dict[str, str]
    """Of every column that a pane may hold."""
    key: list[str]
    began: int | None = None
    """The first batch of the STORE's unbroken run."""
    since: int | None = None
    """No pane from this batch on has been dropped."""
    running: list[str] = []
    """The views of `*` whose snapshots stand for dropped panes."""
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
    shapes.emitted = emitted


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
    views = {Spelling(view).rows: view for view in endless_views(plan, name)}
    new = [view for spelled, view in views.items() if spelled not in shape.running]
    if new and not views.keys() >= set(shape.running):
        rest = "and the rows behind its running values are gone"
        return f"{new[0].origin.alias} now has another key or filter, {rest}"
    return None


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(column.removeprefix("field:") for column in columns)
