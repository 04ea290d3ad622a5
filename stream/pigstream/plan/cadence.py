"""What follows from how often each node changes: loops, how long input lingers, and copies."""

from pigstream.model.errors import ScriptError
from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import Cadence, Ended, Fullness, Join, Lookup, Node, Scalar, Stored


def feeds(plan: Plan, name: str) -> list[Stored]:
    """The LOADs of state from which this state is stored."""
    sources = walk(plan.stores.get(name, []))
    return [node for node in sources if isinstance(node, Stored) and not isinstance(node, Fullness)]


def afterglow(plan: Plan) -> int:
    """At most how many batches the input's end takes to pass through state, once round a loop."""
    loads = plan.all(Stored)
    lasts = {load.name: 0 for load in loads}
    for load in loads:
        lasts[load.name] = max(lasts[load.name], load.every - min(load.edges))
    return sum(lasts.values())


def has_feedback(plan: Plan) -> bool:
    """Whether some state is written from its own past, so that batches must run one by one."""
    return _loop(plan, current_batch_only=False) is not None


def check_loops(plan: Plan) -> None:
    if load := _loop(plan, current_batch_only=True):
        what, hint = "this range holds the current batch", "end it one batch earlier: "
        hint += f"'{load.name},{'*' if load.endless else min(load.first, -1)},-1'"
        if isinstance(load, Ended):
            what = "a session can end with this batch's rows"
            hint = "pass them through a StateStore, or a range that ends at -1"
        message = f"{what}, so it cannot feed the STORE into {load.name}"
        raise ScriptError(message, hint, load.origin.place)


def _loop(plan: Plan, *, current_batch_only: bool) -> Stored | None:
    sources = {
        name: [load for load in feeds(plan, name) if load.last == 0 or not current_batch_only]
        for name in plan.stores
    }
    for name, loads in sources.items():
        reached = list(loads)
        for load in reached:
            if load.name == name:
                return load
            reached += [further for further in sources.get(load.name, ()) if further not in reached]
    return None


def repeated_tables(plan: Plan) -> list[Node]:
    """The side tables whose every row is copied into every batch."""
    return [
        input
        for node in plan.nodes
        if node.cadence is not Cadence.STATIC
        for side, input in enumerate(node.inputs)
        if input.cadence is Cadence.STATIC and not serves_all_batches(node, side)
    ]


def serves_all_batches(node: Node, side: int) -> bool:
    """Whether one copy of this input, if it is a side table, will do for a whole span."""
    if isinstance(node, Join):
        return node.how in ("inner", ("right", "left")[side])
    return isinstance(node, Scalar | Lookup) and side == 1
