"""Parse tree -> syntax tree, for statements."""

from collections import defaultdict
from typing import Any

from lark import Discard, Token, Tree, v_args
from lark.tree import Meta

from pigstream.language import syntax as s
from pigstream.language.build_expressions import ExpressionBuilder
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.types import Atom

Declarations = tuple[s.Declared, ...]

_REFUSED = {
    "import_": "IMPORT must stand alone, outside any other statement",
    "macro_call": "this is not a statement, nor a call of a macro that is defined above",
    "native": "MAPREDUCE runs a Hadoop job, which pigstream cannot do",
}
"""Rules that parse but have no syntax tree. Macros are expanded before parsing."""

# Hints choose among Pig's algorithms, and never change the rows.
_JOIN_HINTS = ("replicated", "repl", "hash", "default", "bloom", "skewed", "merge", "merge-sparse")
_GROUP_HINTS = ("collected", "merge", "regular")


@v_args(meta=True, inline=True)
class StatementBuilder(ExpressionBuilder):
    def __default__(self, data: str, children: list[Any], meta: Meta) -> Tree[Token]:
        if data in _REFUSED:
            raise ScriptError(_REFUSED[data], place=self.at(meta))
        return Tree(data, children, meta)

    def script(self, meta: Meta, *statements: s.Statement) -> list[s.Statement]:
        return list(statements)

    # Clauses

    def alias(self, meta: Meta, name: Token) -> s.Alias:
        return s.Alias(self.at(meta), str(name))

    def dotted_name(self, meta: Meta, *names: Token) -> str:
        return ".".join(names)

    def strings(self, meta: Meta, *strings: Token) -> tuple[str, ...]:
        return tuple(map(self.unquote, strings))

    def function(self, meta: Meta, name: str, arguments: tuple[str, ...] | None) -> s.Using:
        return s.Using(self.at(meta), name, arguments or ())

    def _using(self, meta: Meta, using: s.Using | None) -> s.Using:
        return using or s.Using(self.at(meta), "PigStorage", ())

    def parallel(self, meta: Meta, *_: Any) -> object:
        return Discard

    def partitioner(self, meta: Meta, *_: Any) -> object:
        return Discard

    def hint(self, meta: Meta, hint: Token) -> Token:
        return hint

    def _check_hint(self, hint: Token | None, known: tuple[str, ...]) -> None:
        if hint and (name := self.unquote(hint).lower()) not in known:
            raise ScriptError(f"unknown hint {hint}", suggest(name, known), self.at(hint))

    def item(self, meta: Meta, expression: s.Expression, declared: Declarations | None) -> s.Item:
        return s.Item(self.at(meta), expression, False, declared)

    def flattened(self, meta: Meta, bag: s.Expression, declared: Declarations | None) -> s.Item:
        return s.Item(self.at(meta), bag, True, declared)

    def generate(self, meta: Meta, *items: s.Item) -> tuple[s.Item, ...]:
        return items

    def keyed(self, meta: Meta, input: s.Relation, key: Any, mode: Token | None) -> s.Keyed:
        match key:
            case Token(type="ANY"):
                keys: tuple[s.Expression, ...] = (s.Constant(self.at(key), 0, Atom.INT),)
            case Token():
                keys = ()
            case s.Call(function="()"):
                keys = key.arguments
            case _:
                keys = (key,)
        return s.Keyed(self.at(meta), input, keys, mode.lower() if mode else None)

    def sort_key(self, meta: Meta, key: s.Expression, direction: Token | None) -> s.SortKey:
        return s.SortKey(self.at(meta), key, direction is not None and direction.type == "DESC")

    def sort_keys(self, meta: Meta, *keys: s.SortKey) -> tuple[s.SortKey, ...]:
        return keys

    # Relations

    def load(
        self, meta: Meta, location: Token, using: s.Using | None, declared: Declarations | None
    ) -> s.Load:
        return s.Load(self.at(location), self.unquote(location), self._using(meta, using), declared)

    def foreach(self, meta: Meta, input: s.Relation, items: tuple[s.Item, ...]) -> s.Foreach:
        return s.Foreach(self.at(meta), input, items)

    def foreach_block(
        self, meta: Meta, input: s.Relation, block: Tree[Any], items: tuple[s.Item, ...]
    ) -> s.Foreach:
        nested: Any = block.children
        return s.Foreach(self.at(meta), input, items, tuple(nested))

    def nested(self, meta: Meta, name: Token, value: s.Expression | s.Relation) -> s.Nested:
        return s.Nested(self.at(meta), str(name), value)

    def nested_bag(self, meta: Meta, value: s.Expression) -> s.Bag:
        return s.Bag(self.at(meta), value)

    def named_bag(self, meta: Meta, bag: s.Reference, *members: s.Reference) -> s.Bag:
        return s.Bag(self.at(meta), self.dot(meta, bag, *members) if members else bag)

    def filter(self, meta: Meta, input: s.Relation, condition: s.Expression) -> s.Filter:
        return s.Filter(self.at(meta), input, condition)

    def group(self, meta: Meta, *parts: Any) -> s.Group:
        self._check_hint(parts[-1], _GROUP_HINTS)
        return s.Group(self.at(meta), parts[:-1])

    def join(self, meta: Meta, *parts: Any) -> s.Join:
        self._check_hint(parts[-1], _JOIN_HINTS)
        return s.Join(self.at(meta), parts[:-1])

    def cross(self, meta: Meta, *inputs: s.Relation) -> s.Cross:
        return s.Cross(self.at(meta), inputs)

    def union(self, meta: Meta, by_name: Token | None, *inputs: s.Relation) -> s.Union:
        return s.Union(self.at(meta), inputs, by_name is not None)

    def distinct(self, meta: Meta, input: s.Relation) -> s.Distinct:
        return s.Distinct(self.at(meta), input)

    def order(
        self, meta: Meta, input: s.Relation, keys: tuple[s.SortKey, ...], using: s.Using | None
    ) -> s.Order:
        if using:
            hint = "compute a key with FOREACH, and order by that"
            raise ScriptError("a comparator is a Java class", hint, using.place)
        return s.Order(self.at(meta), input, keys)

    def limit(self, meta: Meta, input: s.Relation, count: s.Expression) -> s.Limit:
        return s.Limit(self.at(meta), input, count)

    def rank(
        self, meta: Meta, input: s.Relation, keys: tuple[s.SortKey, ...] | None, dense: Token | None
    ) -> s.Rank:
        return s.Rank(self.at(meta), input, keys or (), dense is not None)

    def cube(self, meta: Meta, input: s.Relation, *parts: Any) -> s.Cube:
        kinds = ((part.children[0].lower(), part.children[1]) for part in parts)
        return s.Cube(self.at(meta), input, tuple(kinds))

    def sample(self, meta: Meta, input: s.Relation, share: s.Expression) -> s.Sample:
        return s.Sample(self.at(meta), input, share)

    def stream(
        self, meta: Meta, input: s.Relation, command: Token, declared: Declarations | None
    ) -> s.Stream:
        named = command.type == "NAME"
        through = str(command) if named else self.define_command(meta, command, command)
        return s.Stream(self.at(meta), input, through, declared)

    def command_stream(self, meta: Meta, file: Any, using: s.Using | None) -> s.Channel:
        return s.Channel(
            self.at(meta), self.unquote(file) if isinstance(file, Token) else None, using
        )

    # Statements

    def assert_(
        self, meta: Meta, input: s.Alias, condition: s.Expression, message: Token | None
    ) -> s.Assign:
        checked = s.Assert(
            self.at(meta), input, condition, self.unquote(message) if message else None
        )
        return s.Assign(self.at(meta), {input.name: checked})

    def define_command(
        self, meta: Meta, name: Token, text: Token, *clauses: Any
    ) -> s.DefineCommand:
        given: dict[str, list[Any]] = defaultdict(list)
        for keyword, *parts in (clause.children for clause in clauses):
            if keyword.lower() in given:
                raise ScriptError(f"{keyword.upper()} is given twice", place=self.at(keyword))
            given[keyword.lower()] = [part for part in parts if not isinstance(part, Token)]
        files = tuple(file for files in given["ship"] + given["cache"] for file in files)
        using, input = s.Using(self.at(text), text[1:-1], ()), next(iter(given["input"]), None)
        return s.DefineCommand(
            self.at(meta), str(name), using, files, input, tuple(given["output"])
        )

    def assign(self, meta: Meta, name: Token, relation: s.Relation) -> s.Assign:
        return s.Assign(self.at(meta), {str(name): relation})

    def unnamed(self, meta: Meta, relation: s.Relation) -> s.Assign:
        return s.Assign(self.at(meta), {"@": relation})

    def split(self, meta: Meta, input: s.Relation, *arms: Any) -> s.Assign:
        tests = tuple(arm.children[1] for arm in arms if arm.data == "split_arm")
        relations: dict[str, s.Relation] = {}
        for arm in arms:
            name, test = arm.children
            place = self.at(arm.meta)
            if arm.data == "otherwise_arm":
                takes_nulls, any_test = test, s.Operation(place, "or", tests)
                test = s.Operation(place, "not", (any_test,))
                if takes_nulls:
                    unknown = s.Operation(place, "is null", (any_test,))
                    true = s.Constant(place, True, Atom.BOOLEAN)
                    test = s.Choice(place, ((unknown, true),), test)
            relations[str(name)] = s.Filter(place, input, test)
        return s.Assign(self.at(meta), relations)

    def store(self, meta: Meta, input: s.Relation, to: Token, using: s.Using | None) -> s.Store:
        return s.Store(self.at(to), input, self.unquote(to), self._using(meta, using))

    def dump(self, meta: Meta, input: s.Alias) -> s.Dump:
        return s.Dump(self.at(meta), input)

    def register(
        self, meta: Meta, command: Token, language: str | None, namespace: Token | None
    ) -> s.Register:
        path = command.split(maxsplit=1)[1].strip("'")
        return s.Register(self.at(meta), path, language, str(namespace) if namespace else None)

    def define(self, meta: Meta, name: Token, using: s.Using) -> s.Define:
        return s.Define(self.at(meta), str(name), using)

    def set(self, meta: Meta, command: Token) -> s.Set:
        words = command.split(maxsplit=2)
        if len(words) < 3:
            hint = "for example: SET batch.interval '10s';"
            raise ScriptError("SET needs a key and a value", hint, self.at(meta))
        return s.Set(self.at(meta), words[1].strip("'"), words[2].strip().strip("'"))

    def command(self, meta: Meta, command: Token) -> s.Command:
        return s.Command(self.at(meta), command.strip())
