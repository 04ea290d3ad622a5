"""What other distributions add through entry points. docs/extending.md describes each kind."""

from typing import TYPE_CHECKING, Any

from pigstate.errors import StateError
from pigstream.model.errors import JobError, PigstreamError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

STORES, SOURCES, SINKS = "pigstream.stores", "pigstream.sources", "pigstream.sinks"


def installed(group: str) -> dict[str, "EntryPoint"]:
    """This reads every distribution's metadata, so ask only about a name that is not built in."""
    from importlib import metadata

    return {point.name: point for point in metadata.entry_points(group=group)}


def make(group: str, name: str, *arguments: object) -> Any:
    """What the entry point returns when it is called."""
    point = installed(group)[name]
    try:
        return point.load()(*arguments)
    except (PigstreamError, StateError):
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        raise JobError(f"{name}, which {point.value} provides, failed: {reason}") from error
