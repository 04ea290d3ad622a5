"""Binds a whole script.

A window may be loaded above the statement that stores it, so relations are bound on demand, each
with the aliases that were defined where it stands.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pigstream.language import syntax as s
from pigstream.model.connectors import Connectors, Stream, Table
from pigstream.model.errors import Place, ScriptError, located, suggest, unsupported
from pigstream.plan.binder import sources, windows
from pigstream.plan.binder.functions import Functions
from pigstream.plan.binder.operators import bind_operator
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.cadence import check_loops
from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import Origin, Output, Range, Store, StoreWindow


def bind(statements: Sequence[s.Statement], connectors: Connectors, folder: Path) -> Plan:
    """`folder` is the script's own."""
    return _Binder(statements, connectors, folder).plan()


class _Binder:
    def __init__(self, statements: Sequence[s.Statement], connectors: Connectors, folder: Path):
        self._statements = statements
        self._connectors = connectors
        self._functions: list[Functions] = []  # as of each statement
        self._assigned: dict[str, list[tuple[int, str, s.Relation]]] = defaultdict(list)
        self._sources: dict[s.Load, Stream | Table] = {}
        self._window_stores: dict[str, tuple[int, s.Store, windows.WindowUse]] = {}
        self._relations: dict[s.Relation, Relation] = {}
        self._windows: dict[str, StoreWindow] = {}
        self._ranges: list[Range] = []
        self._unfinished: list[s.Syntax] = []
        self._used: set[s.Relation] = set()

        functions = Functions(folder)
        for number, statement in enumerate(statements):
            with located(statement.place):
                self._survey(number, statement, functions)
            self._functions.append(functions.as_of_now())
        settings = [statement for statement in statements if isinstance(statement, s.Set)]
        self._settings = {setting.key: setting.value for setting in settings}
        self._interval = sources.batch_interval(settings, self._sources)
        self._streaming = any(isinstance(source, Stream) for source in self._sources.values())

    def _survey(self, number: int, statement: s.Statement, functions: Functions) -> None:
        for load in _loads(statement):
            if not windows.window_use(using := functions.defined(load.using)):
                self._sources[load] = sources.find_source(self._connectors, load, using)
        match statement:
            case s.Register():
                functions.register(statement)
            case s.Define():
                functions.define(statement)
            case s.Assign():
                for alias, relation in statement.relations.items():
                    for name in {alias, "@"}:
                        self._assigned[name].append((number, alias, relation))
            case s.Store() if use := windows.window_use(functions.defined(statement.using)):
                if (name := statement.location.strip()) in self._window_stores:
                    hint = "UNION the relations, and store that"
                    raise ScriptError(f"the window {name} is stored twice", hint)
                self._window_stores[name] = number, statement, use

    def plan(self) -> Plan:
        outputs: list[Output] = []
        for number, statement in enumerate(self._statements):
            with located(statement.place):
                if isinstance(statement, s.Assign):
                    for alias, relation in statement.relations.items():
                        self._relation(number, alias, relation)
                elif isinstance(statement, s.Store | s.Dump):
                    outputs.append(self._output(number, statement))
                elif isinstance(statement, s.Command):
                    raise unsupported(f"the command {statement.text.split()[0]}")
        if self._streaming and not any(isinstance(output, Store) for output in outputs):
            unused = (r for _, _, r in self._assigned["@"] if r not in self._used)
            outputs += [self._dump(self._relations[r], r.place) for r in unused]

        plan = Plan(tuple(outputs), self._interval)
        for range in self._ranges:
            windows.check_range(range, self._windows[range.window])
        check_loops(plan)
        for window in plan.windows.values():
            if not plan.streams:
                hint = "LOAD the input with FileStream or KafkaLoader"
                raise ScriptError("a window needs a stream", hint, window.origin.place)
        return plan

    def _context(self, number: int, origin: Origin) -> Context:
        return Context(
            origin,
            relation=lambda syntax: self._input(number, origin.alias, syntax),
            aliases=lambda: [
                a for a, at in self._assigned.items() if at[0][0] < number and a != "@"
            ],
            functions=self._functions[number],
            settings=self._settings,
            interval=self._interval,
            streaming=self._streaming,
        )

    # Relations

    def _input(self, number: int, alias: str, syntax: s.Relation) -> Relation:
        if not isinstance(syntax, s.Alias):
            return self._relation(number, alias, syntax)
        history = self._assigned.get(syntax.name, [])
        if not (count := bisect_left(history, number, key=lambda assignment: assignment[0])):
            known = self._context(number, Origin(alias, syntax.place)).aliases()
            later = "it must be defined before it is used" if history else None
            raise ScriptError(
                f"unknown alias {syntax.name}", later or suggest(syntax.name, known), syntax.place
            )
        self._used.add(history[count - 1][2])
        return self._relation(*history[count - 1])

    def _relation(self, number: int, alias: str, syntax: s.Relation) -> Relation:
        if syntax not in self._relations:
            with located(syntax.place):
                self._relations[syntax] = self._bind(
                    self._context(number, Origin(alias, syntax.place)), syntax
                )
        return self._relations[syntax]

    def _bind(self, context: Context, syntax: s.Relation) -> Relation:
        match syntax:
            case s.Alias():
                relation = context.relation(syntax)
                return context.made(relation.node, relation.schema)
            case s.Load() if syntax in self._sources:
                return sources.bind_load(context, syntax, self._sources[syntax])
            case s.Load():
                return self._load_window(context, syntax)
        return bind_operator(context, syntax)

    # Windows

    def _load_window(self, context: Context, syntax: s.Load) -> Relation:
        name, use = (
            windows.window_name(syntax.location),
            windows.window_use(context.functions.defined(syntax.using)),
        )
        if name not in self._window_stores:
            raise ScriptError(
                f"nothing stores a window called {name}", suggest(name, self._window_stores)
            )
        stored_with = self._window_stores[name][2]
        assert use is not None
        if use.function != stored_with.function:
            message = f"{name} is stored with {stored_with.function}"
            raise ScriptError(message, "load it with the same function", syntax.using.place)
        if syntax in self._unfinished:
            hint = "give every field a type, as in AS (word:chararray, n:long)"
            raise ScriptError(f"{name} is stored from this LOAD, so its schema is unknown", hint)
        self._unfinished.append(syntax)
        relation = windows.bind_load_window(context, syntax, use, lambda: self._window(name).schema)
        self._unfinished.pop()
        self._ranges += [node for node in walk([relation.node]) if isinstance(node, Range)]
        return relation

    def _window(self, name: str) -> StoreWindow:
        if name not in self._windows:
            number, store, use = self._window_stores[name]
            context = self._context(number, Origin(name, store.place))
            self._windows[name] = windows.bind_store_window(context, store, use)
        return self._windows[name]

    # Outputs

    def _output(self, number: int, statement: s.Store | s.Dump) -> Output:
        if isinstance(statement, s.Dump):
            return self._dump(self._input(number, "", statement.input), statement.place)
        using = self._functions[number].defined(statement.using)
        if windows.window_use(using):
            return self._window(statement.location.strip())
        relation = self._input(number, "", statement.input)
        with located(using.place):
            sink = self._connectors.sink(statement.location, using.function, using.arguments)
            sink.encode(relation.schema)
        tables = (
            source.name for source in self._sources.values() if not isinstance(source, Stream)
        )
        if self._streaming and sink.name in tables:
            hint = "keep what a stream changes in a StateStore or a WindowStore"
            raise ScriptError(f"this script also loads {statement.location}", hint)
        return Store(
            Origin(relation.alias, statement.place), (relation.node,), relation.schema, sink
        )

    def _dump(self, relation: Relation, place: Place) -> Store:
        sink = self._connectors.console(relation.alias)
        return Store(Origin(relation.alias, place), (relation.node,), relation.schema, sink)


def _loads(syntax: object) -> Iterator[s.Load]:
    """Those in a statement, however deep in parentheses."""
    if isinstance(syntax, s.Load):
        yield syntax
    elif isinstance(syntax, s.Statement | s.Relation | s.Keyed | dict | tuple):
        parts = vars(syntax) if isinstance(syntax, s.Syntax) else syntax
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from _loads(part)
