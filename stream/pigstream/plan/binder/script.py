"""Binds a whole script.

State may be loaded above the statement that stores it, so relations are bound on demand, each with
the aliases that were defined where it stands.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pigstream.language import syntax as s
from pigstream.language.commands import INSPECTIONS, Command
from pigstream.model.connectors import Connectors, Sink, Stream, Table
from pigstream.model.errors import PigstreamError, Place, ScriptError, located
from pigstream.model.types import Field, Schema
from pigstream.plan.binder import sources, stream_options
from pigstream.plan.binder.aliases import Aliases
from pigstream.plan.binder.classes import check_classes
from pigstream.plan.binder.functions import Functions
from pigstream.plan.binder.operators import bind_operator
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.state import States
from pigstream.plan.binder.state_stores import state_use
from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import Origin, Output, Store


class Binder:
    def __init__(
        self,
        statements: Sequence[s.Statement],
        catalog: Connectors,
        folder: Path,
        classes: Mapping[str, str],
    ) -> None:
        """`folder` is the script's own."""
        check_classes(statements, classes, catalog)
        settings = [statement for statement in statements if isinstance(statement, s.Set)]
        self._settings = {setting.key: setting.value for setting in settings}
        functions = Functions(folder, classes)
        self._statements = statements
        self._connectors = functions.connectors(catalog, self._settings)
        self._functions: list[Functions] = []  # as of each statement
        self.aliases = Aliases()
        self._sources: dict[s.Load, Stream | Table] = {}
        self._refreshes: dict[int, tuple[s.Using, int]] = {}
        self._relations: dict[s.Relation, Relation] = {}
        self._states = States(self._context)
        self._used: set[s.Relation] = set()
        self._unwritten: Collection[s.Load] = ()
        self._guessed: set[s.Relation] = set()  # their schemas may change when files are written
        self._guesses = 0
        self.doubts: dict[str, PigstreamError] = {}
        """Errors that may go away once the script has written a file that it loads."""

        for number, statement in enumerate(statements):
            with located(statement.place):
                self._survey(number, statement, functions)
            self._functions.append(functions.as_of_now())
        self._interval = sources.batch_interval(settings, self._sources)
        self._batch_rows = sources.batch_rows(settings, self._sources)
        self._streaming = any(isinstance(source, Stream) for source in self._sources.values())

    def _survey(self, number: int, statement: s.Statement, functions: Functions) -> None:
        for load in loads_in(statement):
            if not state_use(using := functions.defined(load.using)):
                self._find_source(load, using)
        match statement:
            case s.Register():
                functions.register(statement)
            case s.Define():
                functions.define(statement)
            case s.Assign():
                self.aliases.assign(number, statement)
            case s.Store() if use := state_use(functions.defined(statement.using)):
                self._states.declare(number, statement, use)

    def _find_source(self, load: s.Load, using: s.Using) -> None:
        using, refresh = stream_options.take_refresh(using)
        self._sources[load] = sources.find_source(self._connectors, load, using)
        if refresh:
            self._refreshes[id(self._sources[load])] = using, refresh

    def plan(self, unwritten: Collection[s.Load] = ()) -> Plan:
        """Of the whole script. `unwritten` are the LOADs of files that it may write itself.

        A statement that fails only for want of such a file's schema is left out, until `outputs`.
        """
        self._unwritten = () if self._streaming else unwritten
        outputs: list[Output] = []
        for number, statement in enumerate(self._statements):
            guesses = self._guesses
            try:
                outputs += self.outputs(number, statement)
            except PigstreamError as error:
                if self._guesses == guesses:
                    raise
                self.doubts[str(error)] = error
        if self._streaming and not any(isinstance(output, Store) for output in outputs):
            unused = (r for r in self.aliases.relations() if r not in self._used)
            outputs += [self._dump(self._relations[r], r.place) for r in unused]

        plan = Plan(tuple(outputs), self._interval, self._batch_rows)
        plan = stream_options.with_refreshes(self._states.resolve(plan), self._refreshes)
        if self._unwritten:
            self._forget()
        return plan

    def _forget(self) -> None:
        """So that each relation is bound again when its turn comes, with its files written."""
        for number, statement in enumerate(self._statements):
            for load in filter(self._unwritten.__contains__, loads_in(statement)):
                self._find_source(load, self._functions[number].defined(load.using))
        self._unwritten = ()
        self._relations.clear()

    def outputs(self, number: int, statement: s.Statement) -> list[Output]:
        """Binds one statement, and returns the STORE or DUMP that it is, if any."""
        with located(statement.place):
            match statement:
                case s.Store() | s.Dump():
                    return [self._output(number, statement)]
                case s.Assign():
                    for alias, relation in statement.relations.items():
                        self._relation(number, alias, relation)
                case Command(operands=(name,)) if statement.name in INSPECTIONS:
                    if "-script" in statement.options:
                        return []
                    self.relation(number, name, statement.place)
        return []

    def relation(self, number: int, name: str, place: Place) -> Relation:
        """What an alias means to a statement. `a::b` is the bag b in the block that makes a."""
        alias, _, inner = name.partition("::")
        number, alias, syntax = self.aliases.find(number, s.Alias(place, alias))
        if not inner:
            return self._relation(number, alias, syntax)
        if not (isinstance(syntax, s.Foreach) and any(x.name == inner for x in syntax.block)):
            raise ScriptError(f"{alias} has no nested alias {inner}", place=place)
        item = s.Item(place, s.Reference(place, inner), True, None)
        flat = self._relation(number, name, replace(syntax, items=(item,)))
        names = ((field.name or "").partition("::")[2] or field.name for field in flat.schema)
        return replace(flat, schema=tuple(map(Field.named, flat.schema, names)))

    def lineage(self, number: int, name: str, place: Place) -> list[Relation]:
        """The relations that lead to an alias, and then its own."""
        last = self.relation(number, name, place)
        nodes = set(walk([last.node]))
        by_node = {r.node: r for r in self._relations.values() if r.node in nodes}
        return list({**by_node, last.node: last}.values())

    def sink(self, number: int, store: s.Store) -> Sink:
        using = stream_options.without_emit(self._functions[number].defined(store.using))
        with located(using.place):
            return self._connectors.sink(store.location, using.function, using.arguments)

    def _context(self, number: int, origin: Origin) -> Context:
        return Context(
            origin,
            relation=lambda syntax: self._input(number, origin.alias, syntax),
            aliases=lambda: self.aliases.before(number),
            functions=self._functions[number],
            settings=self._settings,
            interval=self._interval,
            streaming=self._streaming,
            batch_rows=self._batch_rows,
        )

    # Relations

    def _input(self, number: int, alias: str, syntax: s.Relation) -> Relation:
        if not isinstance(syntax, s.Alias):
            return self._relation(number, alias, syntax)
        assignment = self.aliases.find(number, syntax)
        self._used.add(assignment.relation)
        return self._relation(*assignment)

    def _relation(self, number: int, alias: str, syntax: s.Relation) -> Relation:
        guesses = self._guesses
        self._guesses += syntax in self._guessed or syntax in self._unwritten
        if syntax not in self._relations:
            with located(syntax.place):
                self._relations[syntax] = self._bind(
                    self._context(number, Origin(alias, syntax.place)), syntax
                )
        if isinstance(syntax, s.Load) and syntax.declared and all(d.type for d in syntax.declared):
            self._guesses = guesses
        if self._guesses > guesses:
            self._guessed.add(syntax)
        return self._relations[syntax]

    def _bind(self, context: Context, syntax: s.Relation) -> Relation:
        match syntax:
            case s.Alias():
                relation = context.relation(syntax)
                return context.kept(relation.node, relation)
            case s.Load() if syntax in self._sources:
                source = self._sources[syntax]
                return sources.bind_load(context, syntax, source, self._connectors.appended(source))
            case s.Load() if use := state_use(context.functions.defined(syntax.using)):
                return self._states.load(context, syntax, use)
        return bind_operator(context, syntax)

    # Outputs

    def _output(self, number: int, statement: s.Store | s.Dump) -> Output:
        if isinstance(statement, s.Dump):
            return self._dump(self._input(number, "", statement.input), statement.place)
        using = self._functions[number].defined(statement.using)
        if state_use(using):
            return self._states.store(statement)
        relation = self._input(number, "", statement.input)
        sink, key = self.sink(number, statement), stream_options.emitted_key(using, relation.schema)
        described = any("-schema" in option for option in using.arguments[1:])
        plain = using.function.lower().endswith("pigstorage") and not described
        schema = _as_written(relation) if plain else relation.schema
        with located(using.place):
            sink.encode(schema)
        tables = (
            source.name for source in self._sources.values() if not isinstance(source, Stream)
        )
        if self._streaming and sink.name in tables:
            hint = "keep what a stream changes in a StateStore or a WindowStore"
            raise ScriptError(f"this script also loads {statement.location}", hint)
        origin = Origin(relation.alias, statement.place)
        return Store(origin, (relation.node,), schema, sink, key if self._streaming else ())

    def _dump(self, relation: Relation, place: Place) -> Store:
        sink = self._connectors.console(relation.alias)
        return Store(Origin(relation.alias, place), (relation.node,), _as_written(relation), sink)


def _as_written(relation: Relation) -> Schema:
    """Pig's own formats write a row as it is, whatever width its schema gives it."""
    return (relation.whole,) if relation.whole else relation.schema


def loads_in(syntax: object) -> Iterator[s.Load]:
    """Those in a statement, however deep in parentheses."""
    if isinstance(syntax, s.Load):
        yield syntax
    elif isinstance(syntax, s.Statement | s.Relation | s.Keyed | dict | tuple):
        parts = vars(syntax) if isinstance(syntax, s.Syntax) else syntax
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from loads_in(part)
