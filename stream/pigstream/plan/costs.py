"""Which state is read whole, and which grows without bound."""

from collections.abc import Iterator

from pigstate import FOREVER
from pigstream.model.errors import Place
from pigstream.plan import nodes as n
from pigstream.plan.graph import Plan, walk


def writes_changes(node: n.Node) -> bool:
    """Whether it is a STORE that reads only the changes of its input."""
    if not isinstance(node, n.Store) or node.cadence is n.Cadence.PERIODIC:
        return False
    return bool(node.changes_by) and node.input.has_changes


def read_whole(plan: Plan) -> dict[n.Node, n.Node]:
    """Each range or kept relation whose every row is read, and a node that reads it so."""
    readers: dict[n.Node, n.Node] = {}
    for node in reversed(plan.nodes):
        inputs = node.inputs[:1] if isinstance(node, n.Lookup | n.Rework) else node.inputs
        if isinstance(node, n.Linear | n.Lookup):
            if node not in readers:
                continue  # only its changes are read
        elif isinstance(node, n.View | n.Indexed | n.Touched) or writes_changes(node):
            continue
        for input in inputs:
            readers.setdefault(input, readers[node] if isinstance(node, n.Linear) else node)
    kinds = n.Range | n.Latest | n.Kept
    return {node: reader for node, reader in readers.items() if isinstance(node, kinds)}


def sources_of_changes(node: n.Node) -> list[n.Node]:
    """The ranges, tables and kept relations from whose changes this node's are worked out."""
    found, pending = {}, [node]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = not isinstance(node, n.Linear | n.Lookup)
            pending += (
                () if found[node] else node.inputs[: 1 if isinstance(node, n.Lookup) else None]
            )
    return [node for node, is_source in found.items() if is_source]


def ranges_under(node: n.Node) -> list[n.Range]:
    return [source for source in sources_of_changes(node) if isinstance(source, n.Range)]


def endless_views(plan: Plan, window: str | None = None) -> list[n.View]:
    """Those of a range from `*`, of this window or of any."""
    return [
        view
        for view in plan.all(n.View)
        if any(r.endless and window in (None, r.name) for r in ranges_under(view.input))
    ]


def views_with_keys(plan: Plan) -> set[n.View]:
    """The others are only probed or added up, for which their keys' hashes will do."""

    def keys_are_read(view: n.View) -> bool:
        readers = (
            r for r in plan.consumers[view] if not isinstance(r, n.Lookup) or r.input is view
        )
        return any((plan.needed[r] | r.reads()).intersection(view.keys) for r in readers)

    return {*endless_views(plan), *filter(keys_are_read, plan.all(n.View))}


def only_of_ranges(view: n.View) -> bool:
    return all(isinstance(source, n.Range) for source in sources_of_changes(view.input))


def needs_every_row(plan: Plan, range: n.Range) -> bool:
    """Whether it is from `*` and is read by more than aggregates, whose running values would do."""
    if not range.endless:
        return False
    pending, seen = [*plan.consumers[range]], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, n.Linear | n.Lookup) and node.has_changes:
            pending += plan.consumers[node]
        elif not (isinstance(node, n.View) and only_of_ranges(node)):
            return True
    return False


def notes(plan: Plan) -> list[str]:
    """What `check` says of costs, in the order of the script's lines."""
    found = {(place.line, f"{place}: {text}") for place, text in (*_costs(plan), *_growth(plan))}
    return [note for _, note in sorted(found)]


def _costs(plan: Plan) -> Iterator[tuple[Place, str]]:
    for node, reader in read_whole(plan).items():
        if size := _size(node):
            when = "each time it runs" if reader.cadence < n.Cadence.WINDOWED else "in every batch"
            loads = (source for source in walk([node]) if isinstance(source, n.Stored))
            names = (source.origin.alias for source in (node, *loads))
            read = next((name for name in names if name != reader.origin.alias), node.origin.alias)
            text = f"{reader.origin.alias} reads all of {read} {when}"
            yield reader.origin.place, f"{text}, so its cost grows with the {size}"
    for node in plan.all(n.Rework):
        if any(isinstance(source, n.Indexed) for source in node.inputs[1].inputs):
            text = "reworks each group that changes, so its cost grows with those groups"
            yield node.origin.place, f"{node.origin.alias} {text}"


def _size(node: n.Node) -> str | None:
    """What its number of rows grows with, if that is more than a batch."""
    while isinstance(node, n.Hold | n.Linear) and len(node.inputs) == 1:
        node = node.input
    if isinstance(node, n.Group) and not node.keys and not node.bags:
        return None
    sources = walk([node])
    if any(isinstance(source, n.Range) and source.length > 1 for source in sources):
        return "range"
    return "table" if any(isinstance(source, n.Latest) for source in sources) else None


def _growth(plan: Plan) -> Iterator[tuple[Place, str]]:
    for range in plan.all(n.Range):
        if needs_every_row(plan, range):
            text = f"{range.name} keeps every row for {range.origin.alias}, and grows without bound"
            yield range.origin.place, f"{text}; give the range a start, or read only aggregates"
    for view in endless_views(plan):
        if view.keys:
            text = "keeps every key that it has seen, and grows without bound"
            yield view.origin.place, f"{view.origin.alias} {text}; give the range a start"
    for name, (store, *_) in plan.stores.items():
        if isinstance(store, n.StoreTable) and store.key and store.ttl == FOREVER:
            text = "keeps each key until it is deleted, and may grow without bound"
            yield store.origin.place, f"{name} {text}; ttl= limits it"
        if isinstance(store, n.StoreSessions) and not store.longest:
            text = "keeps the rows of a key that never pauses, and may grow without bound"
            yield store.origin.place, f"{name} {text}; max= limits it"
