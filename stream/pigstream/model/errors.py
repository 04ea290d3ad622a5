import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A position in a file as its author wrote it. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str
    calls: tuple[str, ...] = ()
    """In a macro: where it was called, innermost first."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        start = max(0, self.column - 121)
        shown = self.text[start : start + 200].replace("\t", " ")
        return f"    {shown}\n    {' ' * (self.column - 1 - start)}^"


class PigstreamError(Exception):
    """Something that the user can put right. It is shown without a traceback."""

    def __init__(self, message: str, hint: str | None = None, place: Place | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.place = message, hint, place

    def __str__(self) -> str:
        lines = [self.message]
        if self.place:
            lines = [f"{self.place}: {self.message}", self.place.excerpt()]
            lines += (f"  in {call}" for call in self.place.calls)
        return "\n".join([*lines, f"  hint: {self.hint}"] if self.hint else lines)


class ScriptError(PigstreamError):
    """The script is wrong, whatever its input."""


class ParameterError(ScriptError):
    """A parameter has no value, or is not written as one."""


class Unreadable(ScriptError):
    """Text that is neither a statement nor a command."""


class JobError(PigstreamError):
    """The job cannot go on, and trying again would not help."""


class Fault(JobError):
    """Something failed that may work again, so the job goes on from its last commit."""


class CommandFailed(JobError):
    """One of Grunt's commands failed."""


class DumpFailed(JobError):
    """The rows of a DUMP could not be computed."""


class StoresFailed(JobError):
    """It reads as the first failure, followed by the others."""

    def __init__(self, errors: Sequence[JobError], written: int) -> None:
        super().__init__(errors[0].message, errors[0].hint, errors[0].place)
        self.errors, self.written = errors, written

    def __str__(self) -> str:
        note = f"\n{self.written} other STORE(s) succeeded" if self.written else ""
        return "\nerror: ".join(map(str, self.errors)) + note


class EngineBug(Exception):
    """pigstream broke one of its own rules."""


@contextmanager
def located(place: Place | None) -> Iterator[None]:
    """Give this place to errors from code that does not know where in the script it is."""
    try:
        yield
    except PigstreamError as error:
        error.place = error.place or place
        raise


def closest(name: str, known: Iterable[str]) -> str | None:
    by_lower = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str | None:
    """A hint for an unknown name: the closest known one, or else the choices."""
    choices = list(dict.fromkeys(known))
    if match := closest(name, choices):
        return f"did you mean {match}?"
    return f"choose from {', '.join(choices[:60])}" if choices else None


def unsupported(what: str, place: Place | None = None) -> ScriptError:
    return ScriptError(f"{what} is not supported yet", place=place)
