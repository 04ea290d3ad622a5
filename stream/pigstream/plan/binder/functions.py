"""The functions that a script can call: built-ins, and what it REGISTERs and DEFINEs."""

from dataclasses import replace
from pathlib import Path

from pigstream.functions.builtins import BUILTINS
from pigstream.functions.udfs import LANGUAGES, load_udfs
from pigstream.language import syntax as s
from pigstream.language.parser import parse_schema
from pigstream.model.errors import ScriptError, closest, suggest
from pigstream.model.functions import Udf
from pigstream.model.types import Atom, BagOf, MapOf, Member, TupleOf, Type

OF_THE_BATCH = ("BATCH_ID", "BATCH_START", "BATCH_END", "CurrentTime")
_NAMES = (*BUILTINS, *OF_THE_BATCH, "TOTUPLE")
_BRACKETS = {"()": "TOTUPLE", "{}": "TOBAG", "[]": "TOMAP"}


class Functions:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._udfs: dict[str, Udf] = {}
        self._defined: dict[str, s.Using] = {}

    def register(self, statement: s.Register) -> None:
        if statement.language is None:
            if statement.path.endswith(".py"):
                hint = f"write REGISTER '{statement.path}' USING python AS udfs;"
                raise ScriptError("a Python file needs a USING clause", hint)
            return  # a jar: calling one of its classes is the error
        language = statement.language.lower().replace("jythonscriptengine", "jython")
        language = language.rpartition(".")[2]
        if language not in LANGUAGES:
            raise ScriptError(f"cannot run {statement.language}", suggest(language, LANGUAGES))
        candidates = [Path(statement.path), self._folder / statement.path]
        path = next((candidate for candidate in candidates if candidate.is_file()), None)
        if path is None:
            hint = "a path starts from the current folder, or else from the script's"
            raise ScriptError(f"there is no file {statement.path}", hint)
        prefix = f"{statement.namespace}." if statement.namespace else ""
        for name, udf in load_udfs(path, language).items():
            self._udfs[prefix + name] = replace(udf, name=prefix + name)

    def define(self, statement: s.Define) -> None:
        self._defined = {**self._defined, statement.name: self.defined(statement.using)}

    def as_of_now(self) -> "Functions":
        """A copy that later DEFINEs do not change."""
        copy = Functions(self._folder)
        copy._udfs, copy._defined = self._udfs, self._defined
        return copy

    def defined(self, using: s.Using) -> s.Using:
        """What a load or store function stands for, if a DEFINE gave it its name."""
        meant = self._defined.get(using.function, using)
        return s.Using(using.place, meant.function, using.arguments or meant.arguments)

    def find(self, name: str) -> tuple[Udf | str, tuple[str, ...]]:
        """A UDF or a built-in's own spelling of its name, and the arguments of its DEFINE."""
        if defined := self._defined.get(name):
            return self._find(defined.function), defined.arguments
        return _BRACKETS.get(name) or self._find(name), ()

    def _find(self, name: str) -> Udf | str:
        if name in self._udfs:
            return self._udfs[name]
        bare = name.removeprefix("org.apache.pig.builtin.")
        for builtin in _NAMES:
            if builtin == bare or builtin.lower() == name.lower():
                return builtin
        namespaced = (udf for udf in self._udfs if udf.endswith(f".{name}"))
        match = next(namespaced, None) or closest(name, [*self._udfs, *self._defined, *_NAMES])
        hint = "write it in Python, and REGISTER its file"
        raise ScriptError(f"unknown function {name}", f"did you mean {match}?" if match else hint)


def result_of(udf: Udf) -> Member:
    if udf.output_schema is None:
        return Member(None, Atom.VARIANT)
    try:
        declared = parse_schema(str(udf.output_schema))
    except ScriptError as error:
        message = f"the @outputSchema of {udf.name}, {udf.output_schema!r}, is wrong"
        raise ScriptError(f"{message}: {error.message}", error.hint) from None
    members = tuple(Member(field.name, _dynamic(field.type or Atom.BYTES)) for field in declared)
    return members[0] if len(members) == 1 else Member(None, TupleOf(members))


def _dynamic(type: Type) -> Type:
    """Where a UDF declares no type, its results keep their own."""
    match type:
        case TupleOf(members) | BagOf(members):
            return replace(type, members=tuple(replace(m, type=_dynamic(m.type)) for m in members))
        case MapOf(value):
            return MapOf(_dynamic(value))
    return Atom.VARIANT if type is Atom.BYTES else type
