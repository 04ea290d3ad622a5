"""What follows from how often each node changes: which batches must run, and what they cost."""

from pigstream.model.errors import ScriptError
from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import (
    ROW_WISE,
    Cadence,
    Join,
    Lookup,
    Node,
    Range,
    Scalar,
    Union,
    View,
)


def writes_without_input(plan: Plan, *, ranges_empty: bool) -> bool:
    """Whether a batch in which no stream has rows can still write something."""
    empty: dict[Node, bool] = {}
    for node in plan.nodes:
        inputs = [empty[input] for input in node.inputs]
        match node:
            case Range():
                empty[node] = ranges_empty
            case Join(how="inner"):
                empty[node] = any(inputs)
            case Join(how="right"):
                empty[node] = inputs[1]
            case Join(how="full") | Union():
                empty[node] = all(inputs)
            case _:
                empty[node] = inputs[0] if inputs else node.cadence is Cadence.LIVE
    return not all(empty[o] or o.cadence is Cadence.STATIC for o in plan.outputs)


def afterglow(plan: Plan) -> int:
    """For how many batches after the last input some range can still hold rows."""

    def after(output: Node, through: frozenset[str]) -> int:
        ranges = (node for node in walk([output]) if isinstance(node, Range))
        reach = {r.window: -r.first for r in sorted(ranges, key=lambda r: -r.first)}
        return max(
            (
                n + after(plan.windows[w], through | {w})
                for w, n in reach.items()
                if w not in through
            ),
            default=0,
        )

    return max(after(output, frozenset()) for output in plan.outputs)


def has_feedback(plan: Plan) -> bool:
    """Whether some window is written from its own past, so that batches must run one by one."""
    return _loop(plan, current_batch_only=False) is not None


def check_loops(plan: Plan) -> None:
    if range := _loop(plan, current_batch_only=True):
        raise ScriptError(
            f"this range holds the current batch, so it cannot feed the STORE into {range.window}",
            f"end it one batch earlier: '{range.window},{min(range.first, -1)},-1'",
            range.origin.place,
        )


def _loop(plan: Plan, *, current_batch_only: bool) -> Range | None:
    feeds = {
        name: [
            node
            for node in walk([store])
            if isinstance(node, Range) and (node.last == 0 or not current_batch_only)
        ]
        for name, store in plan.windows.items()
    }
    for name, ranges in feeds.items():
        reached = list(ranges)
        for range in reached:
            if range.window == name:
                return range
            reached += [further for further in feeds[range.window] if further not in reached]
    return None


def read_whole(plan: Plan) -> dict[Node, Node]:
    """Each range or view whose every row is read in every batch, and a node that reads it so."""
    readers: dict[Node, Node] = {}
    for node in reversed(plan.nodes):
        if isinstance(node, View) or (isinstance(node, ROW_WISE) and node not in readers):
            continue  # it reads only its input's changes
        for input in node.inputs[:1] if isinstance(node, Lookup) else node.inputs:
            readers.setdefault(input, readers[node] if isinstance(node, ROW_WISE) else node)
    return {
        node: reader
        for node, reader in readers.items()
        if isinstance(node, Range) or (isinstance(node, View) and node.keys)
    }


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
    return isinstance(node, Scalar) and side == 1
