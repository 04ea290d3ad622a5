"""A FOREACH's block.

A nested operator is the ordinary one, run on the tuples of all the bags at once with each outer
row's identity as one more key. Its result is grouped by that, and attached to the outer rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    UNTYPED,
    Atom,
    BagOf,
    Field,
    Schema,
    members_of,
)
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.relation import Context, Relation, with_fields
from pigstream.plan.binder.steps import Guard, Named
from pigstream.plan.nodes import Attach, Filter, Flatten, Gather, Group, Node, Project, Rank


@dataclass(frozen=True)
class _Deferred:
    """An expression's alias. As in Pig it is evaluated where it is used, under that guard."""

    syntax: s.Expression
    names: "dict[str, _Deferred | Named]"


class Block(Rows):
    def __init__(
        self, context: Context, syntax: s.Foreach, bind: Callable[[Context, s.Relation], Relation]
    ) -> None:
        super().__init__(context, context.relation(syntax.input))
        self._names: dict[str, _Deferred | Named] = {}
        self._tuples: dict[Field, tuple[Node, tuple[e.Expr, ...]]] = {}
        """For a bag that was grouped from rows, those rows: they need not be unpacked from it."""
        self._identity = self._identify()
        inner = replace(context, relation=self._unnest, within=self._identity, enclosing=self)
        for nested in syntax.block:
            with located(nested.place):
                if isinstance(nested.value, s.Relation):
                    named = replace(inner, origin=replace(context.origin, place=nested.place))
                    meaning: _Deferred | Named = self._nest(nested.name, bind(named, nested.value))
                else:
                    meaning = _Deferred(nested.value, self._names)
            self._names = {**self._names, nested.name: meaning}

    def _identify(self) -> Schema:
        """Fields that tell the outer rows apart: a group's keys, or else a number for each row."""
        group = self.node
        while isinstance(group, Project):
            group = group.input
        if not isinstance(group, Group) or not {*group.keys} <= {*self.node.fields}:
            number = Field(None, Atom.LONG)
            self.node = Rank(self.context.origin, (self.node,), number)
            return (number,)
        for bag in group.bags:
            rows = group.input
            if bag.member:
                rows = Filter(self.context.origin, (rows,), e.operate("is not null", bag.member))
            self._tuples[bag.output] = rows, bag.row
        return group.keys

    # Names

    def defines(self, name: str) -> bool:
        return name in self._names

    def knows(self, name: str) -> bool:
        return self.defines(name) or super().knows(name)

    def reference(self, syntax: s.Reference, guard: Guard) -> Named:
        meaning = self._names.get(syntax.key) if isinstance(syntax.key, str) else None
        if not isinstance(meaning, _Deferred):
            return meaning or super().reference(syntax, guard)
        ours, self._names = self._names, meaning.names
        try:
            return Named(str(syntax.key), self.value(meaning.syntax, guard))
        finally:
            self._names = ours

    def lend(self, reference: s.Reference, inner: Node) -> tuple[Node, Field]:
        named = self.named(reference)
        if isinstance(named.value, e.Column) and named.value.field in self._identity:
            return inner, named.value.field.named(named.name)
        origin, copy = self.context.origin, Field(named.name, named.value.type)
        values = Project(origin, (self.node,), self._identity, ((copy, named.value),))
        return Attach(origin, (inner, values), self._identity), copy

    # Between bags and rows

    def _unnest(self, syntax: s.Relation) -> Relation:
        if not isinstance(syntax, s.Bag):
            return self.context.relation(syntax)  # a scalar
        named, origin = self.named(syntax.value), self.context.origin
        bag = (
            e.cast(named.value, BagOf(UNKNOWN_MEMBERS))
            if named.value.type in UNTYPED
            else named.value
        )
        if not isinstance(bag.type, BagOf):
            raise ScriptError(
                f"a nested operator takes a bag, and this is {bag.type}", place=syntax.place
            )
        whole = bag.arguments[0] if isinstance(bag, e.Pick) else bag
        if isinstance(whole, e.Column) and whole.field in self._tuples:
            rows, row = self._tuples[whole.field]
            if isinstance(bag, e.Pick):
                row = tuple(e.value_at(row, position) for position in bag.positions)
            rows, fields = with_fields(rows, origin, row)
        else:
            fields = tuple(Field(None, member.type) for member in bag.type.members)
            filled = Filter(origin, (self.node,), e.operate("is not null", whole))
            rows = Flatten(origin, (filled,), bag, fields)
        members = zip(fields, bag.type.members, strict=True)
        schema = tuple(replace(field, name=m.name, type=m.type) for field, m in members)
        return Relation(rows, schema, named.name or _name_of(syntax.value))

    def _nest(self, name: str, inner: Relation) -> Named:
        origin, bag = self.context.origin, Field(name, BagOf(members_of(inner.schema)))
        gather = Gather(bag, tuple(inner.row))
        group = Group(origin, (inner.node,), "group", self._identity, bags=(gather,))
        self.node = Attach(origin, (self.node, group), self._identity)
        self._tuples[bag] = inner.node, gather.row
        return Named(name, e.column(bag))


def _name_of(syntax: s.Expression) -> str:
    while isinstance(syntax, s.Dot):
        syntax = syntax.operand
    return str(syntax.key) if isinstance(syntax, s.Reference) else "the bag"
