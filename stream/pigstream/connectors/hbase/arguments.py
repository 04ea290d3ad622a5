"""HBaseStorage's two arguments, as Pig reads them: a list of columns, and options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pigstream.functions.regex import Pattern, translate
from pigstream.model.errors import ScriptError, suggest

_FLAGS = ("loadKey", "noWAL", "includeTimestamp", "includeTombstone")
_NUMBERS = (
    "limit",
    "caching",
    "maxResultsPerColumnFamily",
    "minTimestamp",
    "maxTimestamp",
    "timestamp",
)
_TEXTS = ("gt", "gte", "lt", "lte", "regex", "delim", "ignoreWhitespace", "caster", "cacheBlocks")
_KNOWN = (*_FLAGS, *_NUMBERS, *_TEXTS)
_CASTERS = ("Utf8StorageConverter", "HBaseBinaryConverter")


@dataclass(frozen=True)
class Column:
    family: str
    qualifier: str
    """For a map, the start of its keys."""
    is_map: bool

    @property
    def name(self) -> bytes:
        return f"{self.family}:{self.qualifier}".encode()


class Arguments:
    def __init__(self, arguments: Sequence[str], settings: Mapping[str, str]) -> None:
        if not 1 <= len(arguments) <= 2:
            hint = "write HBaseStorage('family:column other:*', '-loadKey')"
            raise ScriptError("HBaseStorage takes a list of columns, and perhaps options", hint)
        self._options = options = _options("".join(arguments[1:]))
        self.columns = [_column(name) for name in self._names(arguments[0])]
        if not self.columns:
            raise ScriptError("HBaseStorage needs at least one column")
        self.numbers = {key: _number(key, options[key]) for key in _NUMBERS if key in options}
        self.binary = _is_binary(options.get("caster", settings.get("pig.hbase.caster")))
        self.regex: Pattern | None = None
        if "regex" in options:
            self.regex = translate("(?s)" + options["regex"].replace("\\\\", "\\")).check()

    def flag(self, name: str) -> bool:
        return self._options.get(name, "false").lower() in ("true", "")

    def key_range(self) -> tuple[bytes, bytes | None]:
        """The first row key, and the one past the last."""

        def bounds(**suffixes: bytes) -> list[bytes]:
            given = suffixes.keys() & self._options.keys()
            return [_key(self._options[option]) + suffixes[option] for option in given]

        start = max(bounds(gt=b"\0", gte=b""), default=b"")
        return start, min(bounds(lt=b"", lte=b"\0"), default=None)

    def time_range(self) -> tuple[int, int | None]:
        """The first timestamp, and the one past the last."""
        if (exact := self.numbers.get("timestamp")) is not None:
            return exact, exact + 1
        return self.numbers.get("minTimestamp", 0), self.numbers.get("maxTimestamp")

    def _names(self, text: str) -> list[str]:
        names, start = [], 0
        for match in translate(self._options.get("delim", ",")).check().matches(text):
            names.append(text[start : match.start()])
            start = match.end()
        names.append(text[start:])
        if self._options.get("ignoreWhitespace", "true").lower() == "true":
            return [word for name in names for word in name.split()]
        return [name for name in names if name]


def _options(text: str) -> dict[str, str]:
    options: dict[str, str] = {}
    words = text.split()[::-1]
    while words:
        name, equals, value = (word := words.pop()).lstrip("-").partition("=")
        if name not in _KNOWN or not word.startswith("-"):
            hint = suggest(f"-{name}", (f"-{known}" for known in _KNOWN))
            raise ScriptError(f"HBaseStorage has no option {word}", hint)
        if not equals and words and words[-1].lstrip("-").partition("=")[0] not in _KNOWN:
            value = "" if name in _FLAGS and words[-1].startswith("-") else words.pop()
        elif not equals and words and not words[-1].startswith("-"):
            value = words.pop()
        if not value and name not in _FLAGS:
            raise ScriptError(f"HBaseStorage's -{name} needs a value")
        options.setdefault(name, value)
    return options


def _column(name: str) -> Column:
    family, _, qualifier = name.partition(":")
    if not family:
        raise ScriptError(f"the column {name} has no family", "write family:column")
    return Column(family, qualifier.removesuffix("*"), not qualifier or qualifier.endswith("*"))


def _number(option: str, text: str) -> int:
    if not (re.fullmatch(r"-?[0-9]{1,19}", text) and abs(int(text)) < 1 << 63):
        raise ScriptError(f"HBaseStorage's -{option} cannot be {text!r}", "give a whole number")
    return int(text)


def _is_binary(caster: str | None) -> bool:
    name = (caster or _CASTERS[0]).rpartition(".")[2].lower()
    if name not in map(str.lower, _CASTERS):
        raise ScriptError(f"HBaseStorage has no caster {caster}", suggest(name, _CASTERS))
    return name == _CASTERS[1].lower()


def _key(text: str) -> bytes:
    r"""`\xFF` stands for a byte."""
    data = text.replace("\\\\", "\\").encode()
    return re.sub(rb"\\x([0-9a-fA-F]{2})", lambda escape: bytes([int(escape[1], 16)]), data)
