"""Running a Python file or module, and finding the functions and classes that it offers."""

import ast
import hashlib
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from pigstream.functions.udfs import pig_util, python2
from pigstream.functions.udfs.calling import users_code
from pigstream.model.errors import JobError, ScriptError, suggest

LANGUAGES = ("python", "jython", "streaming_python")


class Setup:
    """Runs some `@setup` functions the first time that it is called, after those of `outer`."""

    def __init__(self, steps: Iterable[Any], file: str, outer: "Setup | None" = None) -> None:
        self._steps = [step for step in steps if _is(step, "is_setup")]
        self._file, self._outer = file, outer
        self._lock = threading.Lock()

    def __call__(self) -> None:
        if self._outer:
            self._outer()
        with self._lock:
            while self._steps:
                with users_code(f"{self._steps[0].__name__} failed", self._file, JobError):
                    self._steps[0]()
                del self._steps[0]


class Source:
    """A file or module that has been run."""

    def __init__(self, module: ModuleType, language: str, code: bytes) -> None:
        self.module, self.language = module, language
        self.file: str = getattr(module, "__file__", None) or module.__name__
        self.digest = hashlib.sha256(code).hexdigest()
        self.setup = Setup(vars(module).values(), self.file)

    def offered(self) -> dict[str, Any]:
        """Its functions, and the classes and objects that a script can use."""
        return {name: value for name, value in vars(self.module).items() if _is_offered(value)}

    def named(self, name: str) -> Any:
        if (value := getattr(self.module, name, None)) is None:
            raise ScriptError(f"{self.file} has no {name}", suggest(name, self.offered()))
        return value


@dataclass(frozen=True, eq=False)
class Instance:
    """A function or an object, with the arguments of one DEFINE or USING."""

    name: str
    value: Any
    extra: tuple[str, ...]
    """What a function is given after its other arguments."""
    source: Source
    setup: Setup

    def bare(self, *names: str) -> Callable[..., Any]:
        """The first of these methods that it has. A function stands for any of them."""
        found = [self.value] if _is_function(self.value) else []
        for method in (*found, *(getattr(self.value, name, None) for name in names)):
            if callable(method):
                return cast(Callable[..., Any], method)
        raise ScriptError(f"{self.name} has no method {' or '.join(names)}")

    def method(self, *names: str) -> Callable[..., Any]:
        function, extra = self.bare(*names), self.extra
        return (lambda *values: function(*values, *extra)) if extra else function

    def declared(self, mark: str, *methods: str) -> Any:
        """What a decorator said of the function, the class or one of these methods."""
        holders = [self.value, *(getattr(self.value, name, None) for name in methods)]
        return next(filter(None, (getattr(holder, mark, None) for holder in holders)), None)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function or class, under the name that the script knows it by."""

    name: str
    value: Any
    source: Source
    _instances: dict[tuple[str, ...], Instance] = field(default_factory=dict)

    def given(self, arguments: Iterable[str]) -> Instance:
        if (key := tuple(arguments)) not in self._instances:
            self._instances[key] = self._instance(key)
        return self._instances[key]

    def _instance(self, arguments: tuple[str, ...]) -> Instance:
        value, source = self.value, self.source
        if inspect.isclass(value):
            with users_code(f"cannot make {self.name}", source.file, ScriptError):
                value, arguments = value(*arguments), ()
        elif arguments and not _is_function(value):
            raise ScriptError(f"{self.name} is an object, so it cannot be given arguments")
        marked = inspect.getmembers(type(value), lambda member: _is(member, "is_setup"))
        steps = (getattr(value, name) for name, _ in marked)
        return Instance(
            self.name, value, arguments, source, Setup(steps, source.file, source.setup)
        )


def load_file(path: Path, language: str) -> Source:
    """It may import the modules beside it."""
    file = str(path.resolve())
    module = ModuleType(f"pigstream_udfs_{hashlib.sha256(file.encode()).hexdigest()[:12]}")
    vars(module).update(pig_util.GIVEN, __file__=file)
    sys.modules.update({module.__name__: module, "pig_util": pig_util})
    if (folder := str(Path(file).parent)) not in sys.path:
        sys.path.append(folder)
    with users_code(f"cannot load {path}", file, ScriptError):
        code = path.read_bytes()
        try:
            tree = ast.parse(code, file)
        except SyntaxError as error:
            message = f"{path}, line {error.lineno}: {error.msg}"
            raise ScriptError(message, python2.hint_for(error)) from None
        if language != "python":
            vars(module).update(python2.NAMES)
            python2.rename_methods(tree)
        exec(compile(tree, file, "exec"), vars(module))
    return Source(module, language, code)


def load_module(name: str) -> Source:
    sys.modules["pig_util"] = pig_util
    with users_code(f"cannot import {name}", "", ScriptError):
        module = importlib.import_module(name)
        file = Path(getattr(module, "__file__", None) or "")
        return Source(module, "python", file.read_bytes() if file.is_file() else b"")


def _is(value: Any, mark: str) -> bool:
    return inspect.isroutine(value) and getattr(value, mark, False) is True


def _is_function(value: Any) -> bool:
    return inspect.isroutine(value) or (callable(value) and hasattr(value, "__wrapped__"))


def _is_offered(value: Any) -> bool:
    given = (*pig_util.GIVEN.values(), *python2.NAMES.values())
    if (
        any(value is other for other in given)
        or _is(value, "is_setup")
        or _is(value, "is_schema_function")
    ):
        return False
    methods = ("exec", "initial", "load", "store")
    return callable(value) or (
        not inspect.ismodule(value) and any(hasattr(type(value), name) for name in methods)
    )
