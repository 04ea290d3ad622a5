"""Where a script's LOADs and STOREs point, and which of them meet."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pigstream.connectors.files.paths import absolute, is_url, parts_of
from pigstream.language import syntax as s
from pigstream.language.commands import Command
from pigstream.plan.binder.script import loads_in


def within(folder: str, path: str) -> str:
    if is_url(path) or path.startswith("file:"):
        return path
    if not is_url(folder) or path.startswith("/"):
        return os.path.join(folder, path)
    scheme, _, rest = folder.partition("://")
    bucket, _, key = rest.partition("/")  # a driver takes `..` for a name
    inside = posixpath.normpath(f"/{key}/{path}" if key else f"/{path}")
    return f"{scheme}://{bucket}{inside}"


def follow_cd(statements: Sequence[s.Statement]) -> list[s.Statement]:
    """As in Pig, `cd` moves LOAD, STORE and the file commands, but not the process."""
    folder, moved = "", []
    for statement in statements:
        if isinstance(statement, Command) and statement.name == "cd":
            to = statement.operands[0] if statement.operands else os.path.expanduser("~")
            folder = absolute(within(folder, to))
        moved.append(_moved(statement, folder) if folder else statement)
    return moved


def _moved(syntax: Any, folder: str) -> Any:
    match syntax:
        case Command():
            return replace(syntax, folder=folder)
        case s.Load():
            paths = (within(folder, part) for part in parts_of(syntax.location))
            return replace(syntax, location=",".join(paths))
        case s.Store():
            location = within(folder, syntax.location)
            return replace(syntax, input=_moved(syntax.input, folder), location=location)
        case s.Statement() | s.Relation() | s.Keyed():
            return replace(syntax, **_moved(vars(syntax), folder))
        case dict():
            return {key: _moved(part, folder) for key, part in syntax.items()}
        case tuple():
            return tuple(_moved(part, folder) for part in syntax)
    return syntax


def may_read(load: s.Load, store: s.Store) -> bool:
    """A glob may match anything that starts as it does."""
    written = f"{absolute(store.location)}/"
    for part in parts_of(load.location):
        start = re.split(r"[*?[{\\]", f"{absolute(part)}/")[0]
        if written.startswith(start) or start.startswith(written):
            return True
    return False


def unwritten_loads(statements: Sequence[s.Statement]) -> set[s.Load]:
    """The LOADs of what an earlier STORE or command may write."""
    unwritten: set[s.Load] = set()
    stores: list[s.Store] = []
    after_command = False
    for statement in statements:
        for load in loads_in(statement):
            if after_command or any(may_read(load, store) for store in stores):
                unwritten.add(load)
        if isinstance(statement, s.Store):
            stores.append(statement)
        after_command |= isinstance(statement, Command) and statement.makes_files
    return unwritten
