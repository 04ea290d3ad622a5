"""What a commit records of each named state, and whether an edited script still fits it."""

import msgspec

from pigstream.model.errors import JobError
from pigstream.model.types import Atom, BagOf, MapOf, Ragged, TupleOf, Type, public_names
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import StoreWindow

WAYS_ON = "put the script back as it was, or start a new job with --name"


class WindowShape(msgspec.Struct):
    counted: bool
    types: dict[str, str]
    """Of every field that a pane may hold, by name."""


class Shapes(msgspec.Struct):
    windows: dict[str, WindowShape] = {}
    written_once: list[str] = []
    """The outputs that hold only side tables and have been written."""


def fit(shapes: Shapes, plan: Plan) -> None:
    """Raises JobError if the plan cannot use what is stored."""
    for name, node in plan.windows.items():
        types = dict(
            zip(public_names(node.schema), (_spell(f.type) for f in node.schema), strict=True)
        )
        stored = shapes.windows.setdefault(name, WindowShape(node.counted, types))
        _check_shape(node, stored, types)
        stored.types |= types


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
            message, f"store into a window of another name, {WAYS_ON}", node.origin.place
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
