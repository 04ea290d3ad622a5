"""Pig's preprocessor: `%declare`, `%default` and `$name`, replaced as plain text."""

import re
import subprocess
from collections.abc import Mapping

from pigstream.language.script import Script, check_length
from pigstream.model.errors import ScriptError, closest, located

_USE = r"(?P<escape>\\\$)|\$(?P<name>_*[A-Za-z]\w*)|\$\{(?P<braced>\w+)\}"
_USES = re.compile(_USE, re.ASCII)
_PIECES = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<quoted>'(?:[^'\\]|\\.)*+'|`[^`]*`)
      | %(?P<directive>declare|default)[ \t]+(?P<key>\w+)[ \t]+
            (?P<value>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`|[^\s;]+)[ \t]*;?
      | (?P<macro>\bdefine\s+\w+\s*\([\w\s,]*\)\s*returns\b)
      | (?P<brace>[{}])
      | """
    + _USE,
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.ASCII,
)


def substitute(file: str, written: str, given: Mapping[str, str]) -> Script:
    return _Substitution(file, written, given).run()


class _Substitution:
    def __init__(self, file: str, written: str, given: Mapping[str, str]) -> None:
        self._original = Script(file, written, written)
        self._values = dict(given)
        self._pieces: list[str] = []
        self._anchors: list[tuple[int, int, bool]] = []
        self._length = self._done = 0
        self._macro_depth: int | None = None  # a macro's own parameters are left for its call

    def run(self) -> Script:
        written = self._original.written
        for match in _PIECES.finditer(written):
            if match["directive"]:
                with located(self._original.place(match.start())):
                    self._define(match)
                self._replace(match, "")
            elif match["macro"]:
                self._macro_depth = 0
            elif match["brace"]:
                if self._macro_depth is not None:
                    depth = self._macro_depth + (1 if match["brace"] == "{" else -1)
                    self._macro_depth = depth or None
            elif not match["comment"]:
                for use in _USES.finditer(written, *match.span()):
                    with located(self._original.place(use.start())):
                        self._replace(use, self._value(use))
        self._append(written[self._done :], self._done, copied=True)
        return Script(self._original.file, written, "".join(self._pieces), tuple(self._anchors))

    def _define(self, match: re.Match[str]) -> None:
        if match["directive"].lower() == "default" and match["key"] in self._values:
            return
        value = match["value"]
        quote = value[0] if value[0] in "'\"`" and value.endswith(value[0], 1) else ""
        if quote:
            value = value[1:-1].replace("\\" + quote, quote)
        length = sum(len(self._value(use)) for use in _USES.finditer(value))
        check_length(f"${match['key']}", length)
        value = _USES.sub(self._value, value)
        self._values[match["key"]] = _output_of(value) if quote == "`" else value

    def _value(self, use: re.Match[str]) -> str:
        if use["escape"]:
            return "$"
        name = use["name"] or use["braced"]
        if name in self._values:
            return self._values[name]
        if self._macro_depth is not None:
            return use[0]
        hint = f"pass -p {name}=VALUE, or add %default {name} VALUE"
        if match := closest(name, self._values):
            hint = f"did you mean ${match}? If not, {hint}"
        raise ScriptError(f"the parameter ${name} has no value", hint)

    def _replace(self, match: re.Match[str], text: str) -> None:
        self._append(self._original.written[self._done : match.start()], self._done, copied=True)
        self._append(text, match.start(), copied=False)
        self._done = match.end()

    def _append(self, text: str, origin: int, *, copied: bool) -> None:
        self._anchors.append((self._length, origin, copied))
        self._pieces.append(text)
        self._length += len(text)
        check_length("with its parameters filled in, the script", self._length)


def _output_of(command: str) -> str:
    done = subprocess.run(["bash", "-c", command], capture_output=True, errors="replace")
    if done.returncode:
        raise ScriptError(
            f"`{command}` failed with status {done.returncode}: {done.stderr.strip()}"
        )
    return done.stdout.strip()
