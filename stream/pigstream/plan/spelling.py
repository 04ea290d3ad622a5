"""Names for what a node computes, which outlast edits to the rest of the script.

They are part of the stored format. Aliases, line numbers and unused fields do not come into them.
"""

import hashlib
from collections.abc import Iterable

from pigstream.model.types import Atom, BagOf, Field, MapOf, Ragged, TupleOf, Type
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:20]


def spell_type(type: Type) -> str:
    """A type and its form, without its members' names."""
    match type:
        case Atom():
            return "bytearray of any type" if type is Atom.VARIANT else str(type)
        case TupleOf(members):
            return f"({','.join(spell_type(member.type) for member in members)})"
        case BagOf(members):
            return f"{{{spell_type(TupleOf(members))}}}"
        case MapOf(value):
            return f"map[{spell_type(value)}]"
        case Ragged(item):
            return f"any number of {spell_type(item)}"


class Spelling:
    def __init__(self, root: n.Node) -> None:
        self.fields: dict[Field, str] = {}
        self._values: dict[e.Expr, str] = {}
        rows: dict[n.Node, str] = {}
        for node in walk([root]):
            own = self._rows(node)
            inputs = [rows[input] for input in node.inputs]
            rows[node] = inputs[0] if own is None else digest(*own, *inputs)
            for field, spelled in self._made(node):
                earlier = self.fields.setdefault(field, spelled)
                if earlier != spelled:  # each input of a union computes it
                    self.fields[field] = digest(earlier, spelled)
        self.rows = rows[root]
        """Says which rows the root has, whatever their fields."""

    def of(self, fields: Iterable[Field], *more: str) -> str:
        """The root's rows, with these fields."""
        return digest(self.rows, *self._all(fields), *more)

    def _rows(self, node: n.Node) -> list[object] | None:
        """None if it has a row for each of its input's."""
        match node:
            case n.Project() | n.Check() | n.CallUdf() | n.Draw() | n.Kept() if not isinstance(
                node, n.Group
            ):
                return None
            case n.Stored():
                return [node.name, "*" if node.endless else node.first, node.last, node.every]
            case n.Load():
                return [node.source.name]
            case n.Group() | n.Lookup() | n.Attach():
                return ["by", *self._all(node.keys)]
            case n.Join():
                return [node.how, *self._all((*node.keys[0], *node.keys[1]))]
            case n.Order():
                return [node.descending, node.limit, *self._all((*node.within, *node.keys))]
            case n.Pipe():
                return [node.command]
        return [type(node).__name__, *map(self._value, node.expressions())]

    def _made(self, node: n.Node) -> list[tuple[Field, str]]:
        match node:
            case n.Stored():
                return [(field, digest(node.name, column)) for field, column in node.outputs]
            case n.Load():
                return [(field, digest(w.position, field.type)) for field, w in node.outputs]
            case n.Project():
                return [(field, self._value(value)) for field, value in node.computed]
            case n.Lookup():
                return [(node.found, "found"), *((f, self.fields[s]) for f, s in node.outputs)]
            case n.Scalar():
                return [(node.output, self.fields[node.source])]
            case n.Group():
                folds = [
                    (f.output, digest(f.aggregate.name, self._value(f.argument)))
                    for f in node.folds
                ]
                return folds + [(b.output, digest(*map(self._value, b.row))) for b in node.bags]
        made = [field for field in node.fields if field not in self.fields]
        how = [node.udf.name] if isinstance(node, n.CallUdf) else []
        how += map(self._value, node.expressions())
        return [(field, digest(*how, i, spell_type(field.type))) for i, field in enumerate(made)]

    def _all(self, fields: Iterable[Field]) -> list[str]:
        return [self.fields[field] for field in fields]

    def _value(self, value: e.Expr) -> str:
        if isinstance(value, e.Column):
            return self.fields[value.field]
        if value not in self._values:
            parts = (spell_type(value.type), _detail(value), *map(self._value, value.arguments))
            self._values[value] = digest(*parts)
        return self._values[value]


def _detail(value: e.Expr) -> object:
    match value:
        case e.Literal():
            return repr(value.value)
        case e.Apply():
            return value.kernel.name, getattr(value.kernel, "key", None)
        case e.Get():
            return value.position
        case e.Pick():
            return value.positions
        case e.Reduce():
            return value.aggregate.name, value.position
    return type(value).__name__
