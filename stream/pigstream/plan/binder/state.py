"""A script's named state. A LOAD may stand above its STORE, so each is bound when first needed."""

from collections.abc import Callable
from typing import NamedTuple

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located, suggest
from pigstream.plan.binder import state_loads
from pigstream.plan.binder.relation import Context, Relation
from pigstream.plan.binder.state_stores import Use, bind_first, bind_further, check_option
from pigstream.plan.cadence import check_loops
from pigstream.plan.graph import Plan, walk
from pigstream.plan.nodes import Latest, Node, Origin, Range, StoreState


class _Declared(NamedTuple):
    number: int
    syntax: s.Store
    use: Use


class States:
    def __init__(self, context: Callable[[int, Origin], Context]) -> None:
        """`context` is that of the statement with a given number."""
        self._context = context
        self._declared: dict[str, list[_Declared]] = {}
        self._bound: dict[s.Store, StoreState] = {}
        self._unfinished: list[s.Load] = []
        self._loads: list[Range | Latest] = []

    def declare(self, number: int, syntax: s.Store, use: Use) -> None:
        if "," in (name := syntax.location.strip()) or not name:
            hint = "STORE into a name, such as 'seen', and give any range when you LOAD it"
            raise ScriptError(f"{syntax.location!r} is not a name for state", hint)
        stores = self._declared.setdefault(name, [])
        if stores:
            _check_function(name, stores[0].use, use, syntax.using)
        stores.append(_Declared(number, syntax, use))
        stores.sort(key=lambda store: (store.use.deletes, -len(store.use.options)))

    def store(self, syntax: s.Store) -> StoreState:
        if syntax not in self._bound:
            first, *_ = stores = self._declared[name := syntax.location.strip()]
            number, _, use = next(store for store in stores if store.syntax is syntax)
            context = self._context(number, Origin(name, syntax.place))
            with located(syntax.place):
                if first.use.deletes:
                    hint = "STORE its rows too, without delete=true"
                    raise ScriptError(f"rows are only ever deleted from {name}", hint)
                self._bound[syntax] = (
                    bind_first(context, syntax, use)
                    if syntax is first.syntax
                    else bind_further(context, syntax, use, self._first(name), first.use.options)
                )
        return self._bound[syntax]

    def load(self, context: Context, syntax: s.Load, use: Use) -> Relation:
        name = syntax.location.partition(",")[0].strip()
        if name not in self._declared:
            raise ScriptError(f"nothing stores state called {name}", suggest(name, self._declared))
        stored = self._declared[name][0].use
        _check_function(name, stored, use, syntax.using)
        with located(syntax.using.place):
            for option, value in use.options.items():
                check_option(name, option, value, stored.options)
        if syntax in self._unfinished:
            hint = "in a LOAD of the loop, give every field a type: AS (word:chararray, n:long)"
            raise ScriptError(f"{name} is stored from this LOAD, so its schema is unknown", hint)
        self._unfinished.append(syntax)
        relation = state_loads.bind_load(
            context, syntax, name, use.function, lambda: self._first(name)
        )
        self._unfinished.pop()
        self._loads += [node for node in walk([relation.node]) if isinstance(node, Range | Latest)]
        return relation

    def resolve(self, plan: Plan) -> Plan:
        """Once every statement is bound."""
        for store in self._bound.values():
            if not plan.streams:
                hint = "LOAD the input with FileStream or KafkaLoader"
                raise ScriptError(f"{store.function} needs a stream", hint, store.origin.place)
        loads: dict[Node, Node] = {
            load: state_loads.resolved(load, self._first(load.name)) for load in self._loads
        }
        plan = plan.rewritten(lambda node: loads.get(node, node)) if loads else plan
        check_loops(plan)
        return plan

    def _first(self, name: str) -> StoreState:
        return self.store(self._declared[name][0].syntax)


def _check_function(name: str, stored: Use, use: Use, using: s.Using) -> None:
    if use.function != stored.function:
        message = f"{name} is stored with {stored.function}"
        raise ScriptError(message, "use the same function here, or another name", using.place)
