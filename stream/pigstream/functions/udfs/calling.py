"""Running users' code: what it prints, what it raises, and many calls of it at once."""

import errno
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat, starmap
from pathlib import Path
from types import GeneratorType
from typing import Any

from pigstream.functions.udfs.python2 import hint_for
from pigstream.model.errors import PigstreamError

RAISED = (Exception, SystemExit)
"""What is the fault of a user's code."""
_VIEWS = map(type, ({}.items(), {}.keys(), {}.values()))
_ITERATORS = {GeneratorType, map, filter, zip, enumerate, range, *_VIEWS}
"""What Python 2 made a list of, and a bag can be given as."""


class _Stdout:
    """stdout is DUMP's. Another thread may be printing rows while a user's code prints."""

    def __init__(self) -> None:
        self.real: Any = None
        self.threads: list[int] = []
        self.lock = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if threading.get_ident() in self.threads else self.real, name)


_stdout = _Stdout()


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    with _stdout.lock:
        if not _stdout.threads:
            _stdout.real, sys.stdout = sys.stdout, _stdout
        _stdout.threads.append(threading.get_ident())
    try:
        yield
    finally:
        with _stdout.lock:
            _stdout.threads.remove(threading.get_ident())
            if not _stdout.threads:
                sys.stdout = _stdout.real


@contextmanager
def users_code(what: str, file: str, failure: type[PigstreamError]) -> Iterator[None]:
    """For code whose failure is no single row's."""
    try:
        with printing_to_stderr():
            yield
    except PigstreamError:
        raise
    except RAISED as error:
        raise failure(f"{what}: {_describe(error, file)}", hint_for(error)) from None


@contextmanager
def no_collections() -> Iterator[None]:
    """Rows make many tuples and no cycles, and looking for cycles would take half the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def reason(name: str, error: BaseException, file: str) -> str:
    """Why a row fails. Running out of memory or disk is the machine's fault, and is raised."""
    exhausted = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM)
    if isinstance(error, MemoryError) or getattr(error, "errno", 0) in exhausted:
        raise error
    hint = f"; {found}" if (found := hint_for(error)) else ""
    return f"{name} raised {_describe(error, file)}{hint}"


def _describe(error: BaseException, file: str) -> str:
    """The exception, and the last line of the user's file that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    where = f" ({Path(file).name}, line {lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{where}".encode(errors="replace").decode()


def call_each(
    function: Callable[..., Any], columns: Sequence[Sequence[Any]], count: int, fatal: bool = False
) -> tuple[list[Any], dict[int, BaseException]]:
    """A result for each row, with None where the call raised; and what those calls raised.

    If an error is `fatal`, no later row is called."""
    values: list[Any] = []
    errors: dict[int, BaseException] = {}
    calls = map(function, *columns) if columns else starmap(function, repeat((), count))
    with printing_to_stderr():
        while len(values) < count:
            try:
                values.extend(calls)  # it keeps the results before an exception
                if len(values) < count:
                    raise StopIteration("an iterator ran out")  # which `extend` took for the end
            except RAISED as error:
                errors[len(values)] = error
                values += [None] * (count - len(values) if fatal else 1)
        if not _ITERATORS.isdisjoint(map(type, values)):
            for row, value in enumerate(values):
                try:
                    values[row] = list(value) if type(value) in _ITERATORS else value
                except RAISED as error:
                    values[row], errors[row] = None, error
    return values, errors
