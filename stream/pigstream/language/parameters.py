"""Pig's preprocessor: `%declare`, `%default` and `$name`, replaced as plain text."""

import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pigstream.language.script import Edit, Script, Source, check_length, read_text
from pigstream.model.errors import ParameterError, ScriptError, Unreadable, closest, located

_NAME = r"_*[A-Za-z]\w*"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`"""
_USE = rf"(?P<escape>\\\$)|\$(?P<name>{_NAME})|\$\{{(?P<braced>{_NAME})\}}"
_GAP = r"(?:\s|--[^\n]*+|/\*(?>.*?\*/))*+"
_NAMES = rf"(?:{_GAP}[\w,]++)*+{_GAP}"
_USES = re.compile(_USE, re.ASCII)
_PIECES = re.compile(
    rf"""(?P<shebang>\A\#![^\n]*)
      | (?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
      | ^[ \t]*(?:register|fs|sh|rmf?|cat|ls|cp|mv)[ \t]+(?![ \t=,(])
            (?:'[^'\n]*'|[^;\n\s]|[ \t](?!--|/\*\s))*+  # in a command, /* is a glob
      | '(?:[^'\\]|\\.)*+'|`[^`]*`
      | %(?P<directive>declare|default)\b
            (?:[ \t]+(?P<key>{_NAME})[ \t]+(?P<value>{_QUOTED}|\S+)(?:[ \t]*;)?)?
      | \bdefine\s+(?P<macro>\w+)\s*\((?P<takes>{_NAMES})\){_GAP}returns\b(?P<returns>{_NAMES})\{{
      | [{{}}]
      | {_USE}""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.ASCII | re.MULTILINE,
)
_ASSIGNMENT = re.compile(rf"({_NAME})\s*=\s*(.*)", re.ASCII | re.DOTALL)
_LINES = re.compile(
    rf"\s+|#[^\n]*|(?P<assignment>[^=\n]*=[ \t]*(?:{_QUOTED}|\w+(?=[ \t]*#))|[^\n]+)", re.ASCII
)


def substitute(file: str, written: str, given: Mapping[str, str]) -> Script:
    return fill_in(Script.of(file, written), given)


def fill_in(script: Script, given: Mapping[str, str]) -> Script:
    values = dict(given)
    return replace(script.edited(_edits(script, values)), parameters=values)


def read_parameters(
    files: Iterable[Path], assignments: Iterable[str], given: Mapping[str, str] = {}
) -> dict[str, str]:
    """From parameter files and then `NAME=VALUE` texts. A value may use those before it."""
    values = dict(given)
    for file in files:
        source = Source(str(file), read_text(file))
        for line in _LINES.finditer(source.text):
            if line["assignment"]:
                with located(source.place(line.start())):
                    _assign(line[0], values)
    for assignment in assignments:
        _assign(assignment, values)
    return values


def _assign(assignment: str, values: dict[str, str]) -> None:
    if not (match := _ASSIGNMENT.fullmatch(assignment.strip())):
        hint = "a name is a letter, then letters, digits or underscores"
        raise ParameterError(f"{assignment!r} is not NAME=VALUE", hint)
    values[match[1]] = _evaluate(match[1], match[2], values)


def macros_in(script: Script) -> Iterator[tuple[re.Match[str], int]]:
    """The head of each macro's definition, up to its brace, and where the definition ends."""
    return ((match, end) for match, end in _pieces(script) if match["macro"])


def _pieces(script: Script) -> Iterator[tuple[re.Match[str], int]]:
    """Each with its end. A macro is one piece, as its body is filled in only when it is called."""
    matches = _PIECES.finditer(script.text)
    for match in matches:
        last, depth = match, int(bool(match["macro"]))
        while depth:
            if not (inner := next(matches, None)):
                message = f"the macro {match['macro']} is never closed"
                raise ScriptError(message, "end it with };", script.place(match.start()))
            last, depth = inner, depth + bool(inner["macro"] or inner[0] == "{") - (inner[0] == "}")
        yield match, last.end()


def _edits(script: Script, values: dict[str, str]) -> Iterator[Edit]:
    for match, _ in _pieces(script):
        if match["shebang"]:
            yield *match.span(), ""
        elif match["directive"]:
            with located(script.place(match.start())):
                _declare(match, values)
            yield *match.span(), ""
        elif not (match["comment"] or match["macro"]):
            for use in _USES.finditer(script.text, *match.span()):
                with located(script.place(use.start())):
                    value = _value(use, values)
                yield *use.span(), value


def _declare(match: re.Match[str], values: dict[str, str]) -> None:
    directive, key = match["directive"].lower(), match["key"]
    if not key:
        hint = f"for example: %{directive} day '2024-01-31'"
        raise ParameterError(f"%{directive} needs a name and a value", hint)
    if directive == "declare" or key not in values:
        values[key] = _evaluate(key, match["value"], values)


def _evaluate(key: str, text: str, values: Mapping[str, str]) -> str:
    quote = text[0] if re.fullmatch(_QUOTED, text, re.DOTALL) else ""
    if quote:
        text = text[1:-1].replace("\\" + quote, quote)
    check_length(f"${key}", sum(len(_value(use, values)) for use in _USES.finditer(text)))
    text = _USES.sub(lambda use: _value(use, values), text)
    return _output_of(text) if quote == "`" else text


def _value(use: re.Match[str], values: Mapping[str, str]) -> str:
    if use["escape"]:
        return "$"
    if (name := use["name"] or use["braced"]) in values:
        return values[name]
    hint = f"pass -p {name}=VALUE, or add %default {name} VALUE"
    if match := closest(name, values):
        hint = f"did you mean ${match}? If not, {hint}"
    raise ParameterError(f"the parameter ${name} has no value", hint)


def _output_of(command: str) -> str:
    """With `exec` as in Pig, so that of `a; b` only `a` runs."""
    done = subprocess.run(
        ["bash", "-c", f"exec {command}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        raise Unreadable(f"`{command}` failed with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout.strip()
