"""Parse tree -> syntax tree, for expressions and schemas."""

import re
from typing import Any

from lark import Token, Tree, v_args
from lark.tree import Meta

from pigstream.language import syntax as s
from pigstream.language.builder import Builder
from pigstream.model.errors import ScriptError
from pigstream.model.types import UNKNOWN_MEMBERS, Atom, BagOf, MapOf, Member, TupleOf, Type

Expressions = tuple[s.Expression, ...]

_SYNONYMS = {"eq": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


@v_args(meta=True, inline=True)
class ExpressionBuilder(Builder):
    # Schemas

    def field(self, meta: Meta, name: Token, type: Type | None) -> s.Declared:
        return s.Declared(self.at(meta), name.lower() if name.type == "GROUP" else str(name), type)

    def single_field(self, meta: Meta, name: Token, type: Type | None) -> tuple[s.Declared]:
        return (self.field(meta, name, type),)

    def nameless_field(self, meta: Meta, type: Type) -> s.Declared:
        return s.Declared(self.at(meta), None, type)

    def fields(self, meta: Meta, *fields: s.Declared) -> tuple[s.Declared, ...]:
        seen = set()
        for field in fields:
            if field.name and field.name in seen:
                raise ScriptError(f"two fields are called {field.name}", place=field.place)
            seen.add(field.name)
        return fields

    def atom_type(self, meta: Meta, word: Token) -> Atom:
        return Atom.BYTES if word.lower() == "bytearray" else Atom[word.upper()]

    def tuple_type(self, meta: Meta, fields: tuple[s.Declared, ...] | None) -> TupleOf:
        members = tuple(Member(field.name, field.type or Atom.BYTES) for field in fields or ())
        return TupleOf(members or UNKNOWN_MEMBERS)

    def bag_type(self, meta: Meta, *parts: Any) -> BagOf:
        *names, row = parts
        name = str(names[0]) if names and names[0] else None
        return BagOf(row.members if row else UNKNOWN_MEMBERS, name)

    def map_type(self, meta: Meta, *parts: Any) -> MapOf:
        return MapOf(Atom.VARIANT if parts[-1] in (None, Atom.BYTES) else parts[-1])

    # Leaves

    def reference(self, meta: Meta, token: Token) -> s.Reference:
        if token.type == "POSITION":
            if len(token) > 7:
                raise ScriptError("no row has so many fields", place=self.at(meta))
            return s.Reference(self.at(meta), int(token[1:]))
        return s.Reference(self.at(meta), str(token) if token.type == "NAME" else token.lower())

    def star(self, meta: Meta) -> s.FieldRange:
        return s.FieldRange(self.at(meta), None, None)

    def field_range(self, meta: Meta, first: s.Reference, last: s.Reference) -> s.FieldRange:
        return s.FieldRange(self.at(meta), first, last)

    def number(self, meta: Meta, token: Token) -> s.Constant | s.Cast:
        place = self.at(meta)
        digits, suffix = re.split("(bi|bd|l|f|)$", token.lower(), maxsplit=1)[:2]
        if suffix in ("bi", "bd"):
            type = Atom.BIGINTEGER if suffix == "bi" else Atom.BIGDECIMAL
            if type is Atom.BIGINTEGER and not digits.isdigit():
                raise ScriptError(f"{token} is not a biginteger", "end it with BD", place)
            return s.Cast(place, type, s.Constant(place, digits, Atom.CHARARRAY))
        if suffix == "f" or not (digits.isdigit() or suffix):
            return s.Constant(place, float(digits), Atom.FLOAT if suffix else Atom.DOUBLE)
        if not digits.isdigit() or len(digits) > 19 or int(digits) > 1 << 63:
            raise ScriptError(f"{token} is not a long", place=place)
        if not suffix and int(digits) > 1 << 31:
            raise ScriptError(f"{token} is too large for an int", f"write {token}L", place)
        wide = suffix or int(digits) >= 1 << 31
        return s.Constant(place, int(digits), Atom.LONG if wide else Atom.INT)

    def text(self, meta: Meta, token: Token) -> s.Constant:
        return s.Constant(self.at(meta), self.unquote(token), Atom.CHARARRAY)

    def word(self, meta: Meta, token: Token) -> s.Constant:
        if token.type == "NULL":
            return s.Constant(self.at(meta), None, Atom.NULL)
        return s.Constant(self.at(meta), token.type == "TRUE", Atom.BOOLEAN)

    # Operators

    def binary(
        self, meta: Meta, left: s.Expression, sign: Tree[Token], right: s.Expression
    ) -> s.Operation:
        operator = str(sign.children[0]).lower()
        return s.Operation(self.at(sign.meta), _SYNONYMS.get(operator, operator), (left, right))

    def or_(self, meta: Meta, *operands: s.Expression) -> s.Operation:
        return s.Operation(self.at(meta), "or", operands)

    def and_(self, meta: Meta, *operands: s.Expression) -> s.Operation:
        return s.Operation(self.at(meta), "and", operands)

    def not_(self, meta: Meta, operand: s.Expression) -> s.Operation:
        return s.Operation(self.at(meta), "not", (operand,))

    def is_null(self, meta: Meta, operand: s.Expression, negated: Token | None) -> s.Operation:
        return s.Operation(self.at(meta), "is not null" if negated else "is null", (operand,))

    def in_(self, meta: Meta, operand: s.Expression, choices: Expressions) -> s.Operation:
        return s.Operation(self.at(meta), "in", (operand, *choices))

    def negative(self, meta: Meta, operand: s.Expression) -> s.Expression:
        match operand:
            case s.Constant(value=int() | float() as value) if operand.type is not Atom.BOOLEAN:
                return s.Constant(self.at(meta), -value, operand.type)
        return s.Operation(self.at(meta), "negative", (operand,))

    def cast(self, meta: Meta, type: Type, operand: s.Expression) -> s.Cast:
        return s.Cast(self.at(meta), type, operand)

    def dot(self, meta: Meta, operand: s.Expression, *members: s.Reference) -> s.Dot:
        return s.Dot(self.at(meta), operand, members)

    def lookup(self, meta: Meta, operand: s.Expression, key: s.Expression) -> s.Operation:
        return s.Operation(self.at(meta), "#", (operand, key))

    def negative_entry(self, meta: Meta, key: s.Expression, number: Token) -> s.Operation:
        return self.lookup(meta, key, self.negative(meta, self.number(meta, number)))

    def choice(self, meta: Meta, *parts: s.Expression) -> s.Choice:
        test, then, otherwise = parts
        return s.Choice(self.at(meta), ((test, then),), otherwise)

    def when(self, meta: Meta, *test_and_result: s.Expression) -> Expressions:
        return test_and_result

    def case(self, meta: Meta, subject: s.Expression | None, *parts: Any) -> s.Choice:
        *arms, otherwise = parts
        if subject:
            arms = [(s.Operation(test.place, "==", (subject, test)), then) for test, then in arms]
        null = s.Constant(self.at(meta), None, Atom.NULL)
        return s.Choice(self.at(meta), tuple(arms), otherwise or null)

    # Calls, and the brackets that stand for them

    def columns(self, meta: Meta, *columns: s.Expression) -> Expressions:
        return columns

    def call(self, meta: Meta, function: s.Expression, arguments: Expressions | None) -> s.Call:
        return s.Call(self.at(meta), _dotted(function), arguments or ())

    def invoke(self, meta: Meta, *_: Any) -> None:
        raise ScriptError("INVOKE calls Java, which pigstream does not run", place=self.at(meta))

    def parentheses(self, meta: Meta, columns: Expressions) -> s.Expression:
        if len(columns) == 1 and not isinstance(columns[0], s.FieldRange):
            return columns[0]
        return s.Call(self.at(meta), "()", columns)

    def bag(self, meta: Meta, columns: Expressions | None) -> s.Call:
        return s.Call(self.at(meta), "{}", columns or ())

    def map(self, meta: Meta, columns: Expressions | None) -> s.Call:
        arguments: list[s.Expression] = []
        for column in columns or ():
            match column:
                case s.Operation(operator="#", operands=(s.Constant(), _)):  # 'key'#value
                    arguments += column.operands
                case _:
                    arguments.append(column)
        return s.Call(self.at(meta), "[]", tuple(arguments))


def _dotted(function: s.Expression) -> str:
    match function:
        case s.Reference(key=str(name)):
            return name
        case s.Dot(members=(s.Reference(key=str(name)),)):
            return f"{_dotted(function.operand)}.{name}"
    raise ScriptError("this is not a function's name", "is a comma missing?", function.place)
