"""Finding a field among a file's columns, however their names are capitalised or spaced."""

import re
from collections.abc import Iterable, Sequence

from pigstream.model.errors import JobError, ScriptError, suggest
from pigstream.model.types import Member


def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def position_of(name: str, columns: Sequence[str], file: object) -> int | None:
    found = [i for i, column in enumerate(columns) if column == name] or [
        i for i, column in enumerate(columns) if simplified(column) == simplified(name)
    ]
    if len(found) > 1:
        which = " and ".join(f"{i + 1} ({columns[i]!r})" for i in found)
        raise JobError(f"{name} is ambiguous in {file}: it could be columns {which}", "rename one")
    return found[0] if found else None


def no_column(name: str, columns: Iterable[str], file: object) -> JobError:
    return JobError(f"{file} has no column {name}", suggest(name, filter(None, columns)))


def identifier(column: str, position: int) -> str:
    """A name that a script can write."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", column).strip("_")
    return name if name[:1].isalpha() else f"column_{name or position + 1}"


def require_names(schema: Sequence[Member], format: str) -> None:
    if not all(member.name for member in schema):
        hint = "name them, as in AS (user:chararray, amount:long)"
        raise ScriptError(f"{format} finds fields by name", hint)
