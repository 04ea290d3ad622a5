"""Turns the parser's complaint into an error that says what to write."""

import re

from lark import Lark, UnexpectedInput, UnexpectedToken
from lark.lexer import PatternStr

from pigstream.language.script import Script
from pigstream.model.errors import ScriptError, Unreadable, closest

_DESCRIPTIONS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a quoted string"}
_TYPES = {
    "string": "chararray",
    "str": "chararray",
    "text": "chararray",
    "integer": "int",
    "bool": "boolean",
    "bytes": "bytearray",
    "timestamp": "datetime",
}
_INSTEAD = {"&&": "AND", "||": "OR", "!": "NOT", "<>": "!=", "//": "-- for a comment"}


def diagnose(error: UnexpectedInput, script: Script, lark: Lark) -> ScriptError:
    text = script.text
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    at = len(text.rstrip()) if ended else error.pos_in_stream or 0
    before, rest = text[:at], text[at:]
    expected = _spelled(error.interactive_parser.accepts(), lark)  # type: ignore[no-untyped-call]
    word = found[0] if (found := re.match(r"\w+|&&|\|\||//|\S", rest)) else ""
    previous = re.search(r"(\w+|\S)\s*$", before[-200:])

    def problem(message: str, hint: str | None, offset: int = at) -> ScriptError:
        # What Grunt itself cannot read: a statement with no end, or one with no alias or keyword.
        unreadable = ended or ("=" in expected and "(" in expected and "," in expected)
        return (Unreadable if unreadable else ScriptError)(message, hint, script.place(offset))

    if word and word in '"“”„‘’':  # noqa: RUF001
        quoted = re.match(r".([^\"“”‘’\n]*)", rest)  # noqa: RUF001
        kind = "double" if word == '"' else "curly"
        hint = f"use single quotes: '{quoted[1] if quoted else ''}'"
        return problem(f"Pig Latin has no {kind} quotes", hint)
    if word == "'" and "a quoted string" in expected:
        return problem("this string is never closed", "end it with a single quote")
    if ";" in expected and (ended or re.match(r"\w+\s*=|(store|dump|split)\b", rest, re.I)):
        end = len(re.sub(r"(\s|--[^\n']*)*+\Z", "", before[-2000:])) + max(0, at - 2000)
        return problem("the statement does not end", "add a semicolon", end)
    if ended:
        return problem("the script ends in the middle of a statement", _listing(expected))
    if "CHARARRAY" in expected and word.lower() in _TYPES:
        return problem(f"unknown type {word}", f"did you mean {_TYPES[word.lower()]}?")
    if match := closest(word, [keyword for keyword in expected if keyword.isupper()]):
        return problem(f"unexpected {word}", f"did you mean {match}?")
    # A misspelt keyword that starts a statement is read as a name, so we fail just after it.
    if previous and ("=" in expected or set(expected) <= {"(", ";"}):
        keywords = _spelled({terminal.name for terminal in lark.terminals}, lark)
        match = closest(previous[1], [k for k in keywords if k.isupper()])
        if match and match != previous[1].upper():
            offset = at - len(previous[0])
            return problem(f"unexpected {previous[1]}", f"did you mean {match}?", offset)
    if word == "=" and "==" in expected:
        return problem("unexpected =", "compare with ==")
    if word == "?":
        return problem("unexpected ?", "a conditional needs parentheses: (test ? a : b)")
    if word in _INSTEAD:
        return problem(f"unexpected {word}", f"write {_INSTEAD[word]}")
    return problem(f"unexpected {word}", _listing(expected))


def _spelled(terminals: set[str], lark: Lark) -> list[str]:
    patterns = {terminal.name: terminal.pattern for terminal in lark.terminals}
    words = {
        _DESCRIPTIONS.get(name) or patterns[name].value.upper()
        for name in terminals
        if name in _DESCRIPTIONS or isinstance(patterns.get(name), PatternStr)
    }
    return sorted(words)


def _listing(expected: list[str]) -> str | None:
    if len(expected) > 14:
        expected = [word for word in expected if word in (",", ";", ")") or " " in word]
    quoted = [word if word[0].isalpha() else f"'{word}'" for word in expected]
    return f"expected {' or '.join(quoted)}" if quoted else None
