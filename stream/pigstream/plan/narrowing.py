"""A relation for only some keys, got by probing what is kept and not by reading all of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations

from pigstream.model.types import Atom, Field, Schema
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n

Leaf = Callable[[n.Node, Schema], n.Node]
"""From a relation that can be probed, and its key, to what takes its place."""


def can_be_probed(node: n.Node) -> bool:
    return node.has_changes or node.cadence is n.Cadence.STATIC


def own_key(node: n.Node) -> Schema | None:
    """The key by which it is kept already."""
    if isinstance(node, n.View | n.Rework | n.Indexed):
        return node.keys
    if isinstance(node, n.Latest) and node.key:
        fields = {column: field for field, column in node.outputs}
        return tuple(fields[c] for c in node.key) if fields.keys() >= set(node.key) else None
    return None


def is_kept_by(node: n.Node, keys: Schema) -> bool:
    """Whether it comes, row by row, from a relation that is kept by this key."""
    while isinstance(node, n.ROW_WISE) and (earlier := _before(node, keys)):
        node, keys = node.input, earlier
    return sorted(keys, key=hash) == sorted(own_key(node) or (), key=hash)


def keyed(node: n.Node, keys: Schema) -> n.Node:
    """The node itself if it is kept by this key, or else an index of it."""
    own = not isinstance(node, n.ROW_WISE) and is_kept_by(node, keys)
    return node if own else n.Indexed(node.origin, (node,), keys)


def lookup(
    askers: n.Node, asked: Schema, kept: n.Node, keys: Schema, copies: Schema, nulls_match: bool
) -> n.Lookup:
    """`asked` stands for `keys` among the askers' fields. `copies` are of the kept fields."""
    own = own_key(kept) or ()
    in_order = asked if own == keys else tuple(asked[keys.index(key)] for key in own)
    outputs, found = tuple(zip(copies, kept.fields, strict=True)), Field(None, Atom.BOOLEAN)
    return n.Lookup(askers.origin, (askers, kept), in_order, outputs, found, nulls_match)


def rows_for(distinct: n.Node, kept: n.Node, keys: Schema) -> n.Node:
    """The kept rows whose keys are among the rows of `distinct`."""
    probe = lookup(distinct, distinct.fields, kept, keys, kept.fields, nulls_match=True)
    found = n.Filter(kept.origin, (probe,), e.column(probe.found))
    return n.Project(kept.origin, (found,), kept.fields)


def narrowed(node: n.Node, keys: Schema, leaf: Leaf) -> n.Node:
    """A relation with at least the node's rows for the keys that `leaf` lets through.

    Whatever cannot be narrowed is left as it is.
    """
    split = isinstance(node, n.Union) and node.cadence is not n.Cadence.STATIC
    descends = split or (isinstance(node, n.ROW_WISE) and is_kept_by(node, keys))
    if can_be_probed(node) and not descends:
        return leaf(keyed(node, keys), keys)
    inputs = list(node.inputs)
    for side, own in _passed(node, keys):
        inputs[side] = narrowed(inputs[side], own, leaf)
    return node if tuple(inputs) == node.inputs else replace(node, inputs=tuple(inputs))


def _passed(node: n.Node, keys: Schema) -> Iterator[tuple[int, Schema]]:
    """The inputs whose rows for other keys come to nothing, and their own names for the key."""
    match node:
        case n.CallUdf() | n.Draw() if not node.repeatable:
            pass  # a copy would call or draw a second time
        case n.Union():
            yield from ((side, keys) for side in range(len(node.inputs)))
        case n.Linear() | n.Scalar() | n.Lookup() if earlier := _before(node, keys):
            yield 0, earlier
        case n.Group() if set(keys) <= set(node.keys):
            yield 0, keys
        case n.Order() | n.Limit() if set(keys) <= set(node.within):
            yield 0, keys
        case n.Attach() if set(keys) <= set(node.keys):
            yield from ((0, keys), (1, keys))
        case n.Join():
            for own, other in permutations(range(2)):
                whole = node.how in ("inner", ("left", "right")[own])
                if whole and set(keys) <= set(node.inputs[own].fields):
                    yield own, keys
                    if set(keys) <= set(node.keys[own]):
                        yield other, tuple(node.keys[other][node.keys[own].index(k)] for k in keys)


def _before(node: n.Node, keys: Schema) -> Schema | None:
    """The input's fields of which these are copies."""
    computed = dict(node.computed) if isinstance(node, n.Project) else {}
    values = [computed.get(key) or e.column(key) for key in keys]
    fields = tuple(value.field for value in values if isinstance(value, e.Column))
    return fields if len(fields) == len(keys) and set(fields) <= set(node.input.fields) else None
