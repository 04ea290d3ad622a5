"""Finding every Java class that a script uses and nothing stands in for, before any of it runs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, runtime_checkable

from pigstream.language import syntax as s
from pigstream.model.connectors import Connectors
from pigstream.model.errors import Place, ScriptError
from pigstream.plan.binder.functions import builtin_named, full_names
from pigstream.plan.binder.state_stores import state_use


@runtime_checkable
class Listing(Protocol):
    """Connectors that can say which functions they have."""

    def has_loader(self, function: str) -> bool: ...

    def has_storer(self, function: str) -> bool: ...


def check_classes(
    statements: Sequence[s.Statement], classes: Mapping[str, str], connectors: Connectors
) -> None:
    """Call it once, with all of a script's statements, before the first is bound or run.

    `connectors` is a catalog, without Python's. No file is read and no UDF is loaded. It raises one
    ScriptError for all the classes that are not in `classes`, with the lines that would bind them.
    """
    settings = {x.key: x.value for x in statements if isinstance(x, s.Set)}
    registers = [x for x in statements if isinstance(x, s.Register)]
    namespaces = {x.namespace for x in registers if x.language}
    # A bare name is a class only if a jar could hold it and no Python file could.
    bare_too = None not in namespaces and any(x.language is None for x in registers)
    unbound: dict[str, Place] = {}
    for name, use in _uses(statements):
        package = name.rpartition(".")[0]
        if package in namespaces or not (package or bare_too) or name in unbound:
            continue
        if classes.keys().isdisjoint(full_names(name, settings)) and not _is_ours(
            name, use, settings, connectors
        ):
            unbound[name] = use.place
    if unbound:
        raise _report(unbound)


def _uses(statements: Sequence[s.Statement]) -> Iterator[tuple[str, s.Call | s.Load | s.Store]]:
    """Each function that is used, by the name that its DEFINE stands for."""
    defined: dict[str, str] = {}
    for statement in statements:
        if isinstance(statement, s.Define) and not isinstance(statement, s.DefineCommand):
            name = statement.using.function
            defined[statement.name] = defined.get(name, name)
        pending: list[object] = [statement]
        while pending:
            part = pending.pop()
            if isinstance(part, s.Call | s.Load | s.Store):
                name = part.function if isinstance(part, s.Call) else part.using.function
                yield defined.get(name, name), part
            inner = vars(part) if isinstance(part, s.Syntax) else part
            if isinstance(inner, dict | tuple):
                pending += reversed(inner.values() if isinstance(inner, dict) else inner)


def _is_ours(
    name: str, use: s.Call | s.Load | s.Store, settings: Mapping[str, str], connectors: Connectors
) -> bool:
    if isinstance(use, s.Call):
        return builtin_named(name, settings) is not None
    try:
        if state_use(s.Using(use.place, name, ())) or not isinstance(connectors, Listing):
            return True
    except ScriptError:  # it is one of the planner's, and is reported when it is bound
        return True
    return connectors.has_loader(name) if isinstance(use, s.Load) else connectors.has_storer(name)


def _report(unbound: Mapping[str, Place]) -> ScriptError:
    listed = ", ".join(f"{name} (line {place.line})" for name, place in unbound.items())
    lines = [f'{json.dumps(name)} = "udfs.py:{name.rpartition(".")[2]}"' for name in unbound]
    hint = "Java does not run here, so write each in Python and add this to pigstream.toml:"
    return ScriptError(
        f"unknown function{'s' * (len(unbound) > 1)} {listed}",
        "\n    ".join([hint, "[classes]", *lines]),
        next(iter(unbound.values())),
    )
