"""Syntax -> typed expressions, over the rows of one relation."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from pigstream.functions.casts.checked import checked_cast
from pigstream.functions.nested import member_at
from pigstream.functions.operators import check_condition, map_lookup, operator_kernel
from pigstream.functions.strings import matches
from pigstream.language import syntax as s
from pigstream.model.errors import EngineBug, ScriptError, located
from pigstream.model.functions import Kernel
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    UNTYPED,
    Atom,
    BagOf,
    TupleOf,
    form,
    is_ragged,
)
from pigstream.plan import expressions as e
from pigstream.plan.binder.calls import bind_call
from pigstream.plan.binder.relation import (
    Context,
    Relation,
    find,
    matching,
    shared_type,
)
from pigstream.plan.binder.steps import ALWAYS, Guard, Named, Steps
from pigstream.plan.nodes import CallUdf, Filter, Group, Limit, Node, Order, Project, Scalar


class Rows(Steps):
    """Binds expressions over the rows of a relation."""

    def __init__(self, context: Context, relation: Relation) -> None:
        super().__init__(context, relation.node)
        self.relation = relation
        self._bound: dict[s.Expression, tuple[Guard, Named]] = {}

    def condition(self, syntax: s.Expression, guard: Guard = ALWAYS) -> e.Expr:
        value = self.value(syntax, guard)
        with located(syntax.place):
            check_condition(value.type)
        return e.cast(value, Atom.BOOLEAN)

    def value(self, syntax: s.Expression, guard: Guard = ALWAYS) -> e.Expr:
        return self.named(syntax, guard).value

    def whole_relation_value(
        self, syntax: s.Expression, types: Sequence[Atom], what: str
    ) -> e.Expr:
        """A constant or a scalar. In a block, it may also be a field of the outer row."""
        value = self.value(syntax)
        if value.type not in (*types, *UNTYPED) or e.fields_in(value) & {*self.relation.schema}:
            hint = "give a number, or a scalar such as totals.n / 10"
            raise ScriptError(f"this is not {what}", hint, syntax.place)
        return e.cast(value, types[-1]) if value.type in UNTYPED else value

    def spread(self, syntaxes: Sequence[s.Expression], guard: Guard = ALWAYS) -> list[Named]:
        """With `*` and ranges standing for their fields."""
        return [
            named
            for syntax in syntaxes
            for named in (
                self._range(syntax)
                if isinstance(syntax, s.FieldRange)
                else [self.named(syntax, guard)]
            )
        ]

    def named(self, syntax: s.Expression, guard: Guard = ALWAYS) -> Named:
        """What is written once and used often, such as the subject of a CASE, is bound once."""
        bound_under, named = self._bound.get(syntax, (None, None))
        if bound_under is None or guard.tests[: len(bound_under.tests)] != bound_under.tests:
            _, named = self._bound[syntax] = guard, self._bind(syntax, guard)
        assert named is not None
        return named

    def _bind(self, syntax: s.Expression, guard: Guard) -> Named:
        with located(syntax.place):
            match syntax:
                case s.Reference():
                    return self.reference(syntax, guard)
                case s.Constant(value=int(value)) if value >= 1 << 63:
                    raise ScriptError(f"{value} is not a long")
                case s.Constant():
                    return Named(None, e.Literal(syntax.type, (), syntax.value))
                case s.Cast():
                    return self._cast(syntax, guard)
                case s.Operation():
                    return Named(None, self._operation(syntax, guard))
                case s.Choice():
                    return Named(None, self._choice(syntax, guard))
                case s.Dot():
                    return self._dot(syntax, guard)
                case s.Call():
                    return bind_call(self, syntax, self.spread(syntax.arguments, guard), guard)
        raise EngineBug(f"cannot bind {syntax}")

    # Fields

    def knows(self, name: str) -> bool:
        enclosing = self.context.enclosing
        return bool(matching(self.relation.schema, name) or (enclosing and enclosing.defines(name)))

    def reference(self, syntax: s.Reference, guard: Guard) -> Named:
        enclosing, name = self.context.enclosing, syntax.key
        outside = isinstance(name, str) and not matching(self.relation.schema, name)
        if outside and enclosing and enclosing.defines(str(name)):
            self.node, field = enclosing.lend(syntax, self.node)
            return Named(field.name, e.column(field))
        return self._field(self._position(syntax))

    def _position(self, reference: s.Reference) -> int:
        return find(self.relation.schema, reference, self.relation.alias)

    def _field(self, position: int) -> Named:
        schema = self.relation.schema
        if is_ragged(schema):
            return Named(None, e.value_at(self.relation.row, position))
        return Named(schema[position].name, e.column(schema[position]))

    def _range(self, syntax: s.FieldRange) -> list[Named]:
        schema = self.relation.schema
        first = self._position(syntax.first) if syntax.first else 0
        if is_ragged(schema) and not syntax.last:
            type = schema[0].type
            rest = Kernel(f"${first}..", (type,), type, lambda row: row.list.slice(first))
            return [
                Named(None, e.apply(rest, self.relation.row) if first else self.relation.row[0])
            ]
        last = self._position(syntax.last) if syntax.last else len(schema) - 1
        if last < first:
            raise ScriptError("this range of fields ends before it starts", place=syntax.place)
        return [self._field(position) for position in range(first, last + 1)]

    def _dot(self, syntax: s.Dot, guard: Guard) -> Named:
        match syntax.operand:
            case s.Reference(key=str(name)) if (
                not self.knows(name) and name in self.context.aliases()
            ):
                return self._scalar(syntax, name)
        whole = self.named(syntax.operand, guard)
        value, owner = whole.value, whole.name or "this value"
        if value.type in UNTYPED:
            value = e.cast(value, TupleOf(UNKNOWN_MEMBERS))
        if not isinstance(value.type, TupleOf | BagOf):
            raise ScriptError(f"{owner} is {value.type}, and only a tuple or bag has fields")
        positions = tuple(find(value.type.members, member, owner) for member in syntax.members)
        members = tuple(member_at(value.type.members, position) for position in positions)
        if isinstance(value.type, BagOf):
            return Named(None, e.Pick(BagOf(members), (value,), positions))
        values = [e.value_at(e.unpack(value), position) for position in positions]
        names = [member.name for member in members]
        return (
            Named(names[0], values[0]) if len(values) == 1 else Named(None, e.pack(values, names))
        )

    def _scalar(self, syntax: s.Dot, alias: str) -> Named:
        relation = self.context.relation(s.Alias(syntax.place, alias))
        source = Rows(replace(self.context, within=(), enclosing=None), relation)
        if len(syntax.members) > 1:
            raise ScriptError(f"{alias} is a relation, and gives one field at a time")
        named = source.named(syntax.members[0])
        own = f"{alias}::{named.name}"
        if matching(self.relation.schema, own) and not _has_one_row(source.node):
            message = f"{alias}.{named.name} needs {alias} to have one row, and it may have many"
            raise ScriptError(message, f"for the field of {self.relation.alias}, write {own}")
        (field,) = source.fields_for([named.value])
        output = field.fresh()
        self.node = Scalar(self.context.origin, (self.node, source.node), alias, field, output)
        return Named(named.name, e.column(output))

    # Operators

    def _cast(self, syntax: s.Cast, guard: Guard) -> Named:
        operand = self.named(syntax.operand, guard)
        if syntax.type in UNTYPED and operand.value.type in UNTYPED:
            return operand
        if kernel := checked_cast(operand.value.type, syntax.type, self.context.settings):
            return Named(operand.name, self.apply(kernel, [operand.value], guard))
        value = e.cast(operand.value, syntax.type)
        # A cast that a test has ruled out has not failed. Long chains of tests are not guards.
        if isinstance(value, e.Cast) and e.may_fail(value) and 0 < len(guard.tests) < 10:
            value = e.cast(e.only_if(guard.mask, operand.value), syntax.type)
        return Named(operand.name, value)

    def _operation(self, syntax: s.Operation, guard: Guard) -> e.Expr:
        if syntax.operator in ("and", "or"):
            tests = []
            for operand in syntax.operands:
                tests.append(self.condition(operand, guard))
                guard = guard.given(_undecided(syntax.operator, tests[-1]))
            return e.operate(syntax.operator, *tests)
        operands = [self.value(operand, guard) for operand in syntax.operands]
        match syntax.operator, operands[-1]:
            case "in", _:
                return _is_in(operands[0], operands[1:])
            case "#", e.Literal(value=str(key)):
                return e.apply(map_lookup(operands[0].type, key), operands[:1])
            case "#", _:
                raise ScriptError("a map's key must be a quoted string, as in m#'key'")
        call = replace(e.call_of(operands), settings=self.context.settings)
        if syntax.operator == "matches":
            return self.apply(matches(call), operands, guard)
        return self.apply(operator_kernel(syntax.operator, call), operands, guard)

    def _choice(self, syntax: s.Choice, guard: Guard) -> e.Expr:
        tests, results = [], []
        for test, result in syntax.arms:
            tests.append(self.condition(test, guard))
            results.append(self.value(result, guard.given(tests[-1])))
            guard = guard.given(e.operate("not", tests[-1]))
        results.append(self.value(syntax.otherwise, guard))
        type = shared_type([result.type for result in results], "the branches")
        *results, otherwise = (e.cast(result, type) for result in results)
        arms = (part for arm in zip(tests, results, strict=True) for part in arm)
        return e.Choose(type, (*arms, otherwise))


def _is_in(value: e.Expr, choices: Sequence[e.Expr]) -> e.Expr:
    tests = [e.operate("==", value, choice) for choice in choices]
    type = choices[0].type
    constants = [c.value for c in choices if isinstance(c, e.Literal) and c.type == type]
    compared_as = tests[0].arguments[0].type
    if len(constants) < len(choices) or type is Atom.NULL or compared_as not in (type, Atom.LONG):
        return e.operate("or", *tests)
    wanted = pl.Series(constants, dtype=form(compared_as)).implode()
    return e.apply(Kernel("in", (compared_as,), Atom.BOOLEAN, lambda v: v.is_in(wanted)), [value])


def _undecided(operator: str, test: e.Expr) -> e.Expr:
    """Whether AND or OR goes on to its next operand after this one."""
    decisive = operator == "or"
    kernel = Kernel("undecided", (Atom.BOOLEAN,), Atom.BOOLEAN, lambda t: t.ne_missing(decisive))
    return e.Apply(Atom.BOOLEAN, (test,), kernel)


def _has_one_row(node: Node) -> bool:
    while isinstance(node, Project | Filter | CallUdf | Scalar | Order):
        node = node.input
    return isinstance(node, Limit) or (isinstance(node, Group) and not node.keys)
