"""What each commit records beside its blobs, and whether an edited script may go on from it."""

from typing import Any

import msgspec

from pigstream.model.errors import JobError
from pigstream.model.options import format_duration
from pigstream.model.types import Atom, BagOf, MapOf, Ragged, TupleOf, Type, public_names
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import StoreWindow
from pigstream.topology.lanes import Cursor

_WAYS_ON = "put the script back as it was, or start a new job with --name"


class Chunks(msgspec.Struct):
    """The numbers of a sink's last chunks."""

    staged: int = 0
    published: int = 0


class WindowShape(msgspec.Struct):
    counted: bool
    types: dict[str, str]
    """Of every field that a pane may hold, by name."""


class Checkpoint(msgspec.Struct):
    interval: int
    first: int | None = None
    """The first batch that the job ran."""
    next: int | None = None
    """The first batch that is not committed."""
    cursors: dict[str, Cursor] = {}
    sinks: dict[str, Chunks] = {}
    windows: dict[str, WindowShape] = {}
    written_once: list[str] = []
    """The outputs that hold only side tables and have been written."""

    def as_progress(self) -> dict[str, Any]:
        progress: dict[str, Any] = msgspec.to_builtins(self)
        return progress


def resume(progress: dict[str, Any], plan: Plan) -> Checkpoint:
    """Raises JobError if the plan cannot use what is stored."""
    checkpoint = msgspec.convert(progress, Checkpoint) if progress else Checkpoint(plan.interval)
    if checkpoint.interval != plan.interval:
        was, now = format_duration(checkpoint.interval), format_duration(plan.interval)
        raise JobError(f"the job's state has batches of {was}, and the script of {now}", _WAYS_ON)
    for name, node in plan.windows.items():
        types = dict(
            zip(public_names(node.schema), (_spell(f.type) for f in node.schema), strict=True)
        )
        stored = checkpoint.windows.setdefault(name, WindowShape(node.counted, types))
        _check_shape(node, stored, types)
        stored.types |= types
    return checkpoint


def _check_shape(node: StoreWindow, stored: WindowShape, types: dict[str, str]) -> None:
    changes = [
        f"its {name} was {stored.types[name]} and is now {type}"
        for name, type in types.items()
        if stored.types.get(name, type) != type
    ]
    if stored.counted != node.counted:
        changes = ["it was stored with another function"]
    elif not stored.types.keys() & types:
        changes = [f"it holds {', '.join(stored.types)}, and none of those is stored now"]
    if changes:
        message = f"the window {node.window} no longer fits the job's state: {changes[0]}"
        raise JobError(
            message, f"store into a window of another name, {_WAYS_ON}", node.origin.place
        )


def _spell(type: Type) -> str:
    """A type and its form, without its members' names."""
    match type:
        case Atom():
            return "bytearray of any type" if type is Atom.VARIANT else str(type)
        case TupleOf(members):
            return f"({','.join(_spell(member.type) for member in members)})"
        case BagOf(members):
            return f"{{{_spell(TupleOf(members))}}}"
        case MapOf(value):
            return f"map[{_spell(value)}]"
        case Ragged(item):
            return f"any number of {_spell(item)}"
