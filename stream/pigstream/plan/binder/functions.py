"""The functions that a script can call: built-ins, bound classes, and its REGISTERs and DEFINEs."""

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from types import MappingProxyType

from pigstream.functions.builtins import BUILTINS
from pigstream.functions.udfs.loading import LANGUAGES, Definition, Source, load_file, load_module
from pigstream.functions.udfs.storage import PythonSink, PythonTable
from pigstream.language import syntax as s
from pigstream.model.connectors import Connectors, Sink, Stream, Table
from pigstream.model.errors import ScriptError, closest, suggest
from pigstream.model.types import Member
from pigstream.plan.binder.udf_schemas import loaded_by

OF_THE_BATCH = ("BATCH_ID", "BATCH_START", "BATCH_END", "CurrentTime")
NAMES = (*BUILTINS, *OF_THE_BATCH, "TOTUPLE", "WINDOW_FULL", "RANDOM", "UniqueID")
_BY_LOWER = {name.lower(): name for name in NAMES if "." not in name}
_BRACKETS = {"()": "TOTUPLE", "{}": "TOBAG", "[]": "TOMAP"}
_PIGS_PACKAGES = ("org.apache.pig.builtin.", "org.apache.pig.impl.builtin.")
_NONE: Mapping[str, str] = MappingProxyType({})


class Functions:
    """`connectors` adds its loaders and storers to a catalog. `classes.check_classes` reports every
    Java class that a script needs and that is not bound."""

    def __init__(self, folder: Path, classes: Mapping[str, str] = _NONE) -> None:
        """`classes` binds class names to "file.py:name" or "package.module:name"."""
        self._folder, self._classes = folder, classes
        self._python: dict[str, Definition] = {}
        self._sources: dict[tuple[Path | str, str], Source] = {}
        self._defined: dict[str, s.Using] = {}
        self._commands: dict[str, s.DefineCommand] = {}

    def register(self, statement: s.Register) -> None:
        if statement.language is None:
            if statement.path.endswith(".py"):
                hint = f"write REGISTER '{statement.path}' USING python AS udfs;"
                raise ScriptError("a Python file needs a USING clause", hint)
            return  # a jar: calling one of its classes is the error
        language = statement.language.lower().replace("jythonscriptengine", "jython")
        language = language.replace("pythonscriptengine", "streaming_python").rpartition(".")[2]
        if language not in LANGUAGES:
            raise ScriptError(f"cannot run {statement.language}", suggest(language, LANGUAGES))
        source = self._file(statement.path, language)
        prefix = f"{statement.namespace}." if statement.namespace else ""
        for name, value in source.offered().items():
            self._python[prefix + name] = Definition(prefix + name, value, source)

    def define(self, statement: s.Define) -> None:
        if isinstance(statement, s.DefineCommand):
            self._commands = {**self._commands, statement.name: statement}
        else:
            self._defined = {**self._defined, statement.name: self.defined(statement.using)}

    def as_of_now(self) -> "Functions":
        """A copy that later DEFINEs do not change."""
        return copy(self)

    def command(self, name: str) -> s.DefineCommand | None:
        return self._commands.get(name)

    def defined(self, using: s.Using) -> s.Using:
        """What a load or store function stands for, if a DEFINE gave it its name."""
        meant = self._defined.get(using.function, using)
        return s.Using(using.place, meant.function, using.arguments or meant.arguments)

    def connectors(self, fallback: Connectors, settings: Mapping[str, str] = _NONE) -> Connectors:
        """`fallback`, with Python's loaders and storers before it. Later REGISTERs count too.

        `settings` has the script's SET keys, for `udf.import.list`.
        """
        return _WithPython(self, fallback, settings)

    def find(
        self, name: str, settings: Mapping[str, str] = _NONE
    ) -> tuple[Definition | str, tuple[str, ...]]:
        """A UDF or a built-in's own spelling of its name, and the arguments of its DEFINE."""
        arguments: tuple[str, ...] = ()
        if defined := self._defined.get(name):
            name, arguments = defined.function, defined.arguments
        if found := self.python(name, settings) or builtin_named(name, settings):
            return found, arguments
        namespaced = (udf for udf in self._python if udf.endswith(f".{name}"))
        known = [*self._python, *self._classes, *self._defined.keys() - {name}, *NAMES]
        match = next(namespaced, None) or closest(name, known)
        hint = "write it in Python, and REGISTER its file"
        raise ScriptError(f"unknown function {name}", f"did you mean {match}?" if match else hint)

    def python(self, name: str, settings: Mapping[str, str]) -> Definition | None:
        """From a REGISTERed file, or else from a class binding, which is loaded when first used."""
        if name in self._python:
            return self._python[name]
        bound = next((full for full in full_names(name, settings) if full in self._classes), None)
        if bound and bound not in self._python:
            self._python[bound] = self._bind_class(bound, self._classes[bound])
        return self._python[bound] if bound else None

    def _bind_class(self, name: str, target: str) -> Definition:
        place, _, attribute = target.rpartition(":")
        if not (place and attribute.isidentifier()):
            hint = 'write "file.py:name" or "package.module:name"'
            raise ScriptError(f"{name} is bound to {target!r}, which names no function", hint)
        source = self._file(place, "python") if place.endswith(".py") else self._module(place)
        return Definition(name, source.named(attribute), source)

    def _module(self, name: str) -> Source:
        if (key := (name, "python")) not in self._sources:
            self._sources[key] = load_module(name)
        return self._sources[key]

    def _file(self, location: str, language: str) -> Source:
        candidates = [Path(location), self._folder / location]
        path = next((candidate for candidate in candidates if candidate.is_file()), None)
        if path is None:
            hint = "a path starts from the current folder, or else from the script's"
            raise ScriptError(f"there is no file {location}", hint)
        if (key := (path.resolve(), language)) not in self._sources:
            self._sources[key] = load_file(path, language)
        return self._sources[key]


def full_names(name: str, settings: Mapping[str, str]) -> list[str]:
    """The classes that a name may stand for, in the order that Pig tries them."""
    imported = [f"{p.rstrip('.')}." for p in settings.get("udf.import.list", "").split(":") if p]
    return [package + name for package in ("", *imported, *_PIGS_PACKAGES)]


def builtin_named(name: str, settings: Mapping[str, str]) -> str | None:
    for full in full_names(name, settings):
        package, dot, bare = full.rpartition(".")
        if dot and full in NAMES:
            return full
        if package + dot in _PIGS_PACKAGES and bare in NAMES:
            return bare
    return _BRACKETS.get(name) or _BY_LOWER.get(name.lower())


class _WithPython:
    def __init__(self, functions: Functions, fallback: Connectors, settings: Mapping[str, str]):
        self._functions, self._fallback, self._settings = functions, fallback, settings
        self._sinks: dict[tuple[str, ...], Sink] = {}

    def source(
        self, location: str, function: str, arguments: Sequence[str], schema: Sequence[Member]
    ) -> Stream | Table:
        if not (found := self._functions.python(function, self._settings)):
            return self._fallback.source(location, function, arguments, schema)
        loader = found.given(arguments)
        return PythonTable(loader, location, loaded_by(loader))

    def sink(self, location: str, function: str, arguments: Sequence[str]) -> Sink:
        if not (found := self._functions.python(function, self._settings)):
            return self._fallback.sink(location, function, arguments)
        sink = PythonSink(found.given(arguments), location)
        return self._sinks.setdefault((location, function, *arguments), sink)

    def appended(self, source: Stream | Table) -> Sequence[Member]:
        return self._fallback.appended(source)

    def console(self, alias: str) -> Sink:
        return self._fallback.console(alias)
