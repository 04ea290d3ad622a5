"""Reading `(a,b)`, `{(a),(b)}` and `[k#v]` a value at a time, with all of Pig's tolerance.

Pig skips anything before an opening bracket, and lets a field run to the next mark that it expects.
"""

import re
from typing import Any

from pigstream.functions.casts.plucking import Plucked
from pigstream.model.types import Atom, BagOf, MapOf, Member, TupleOf, Type, is_ragged

_MARKS = re.compile(r"[][(){},]")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


def parse_complex(text: str, to: Type) -> Any:
    """Python values, with bytes for the leaves, or None if the text is malformed."""
    try:
        return text.encode() if isinstance(to, Atom) else _Scanner(text).read(to)
    except ValueError:
        return None


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def read(self, type: Type) -> Any:
        if isinstance(type, Plucked):
            return tuple(map(self._map(type.map.value).get, type.keys))
        if isinstance(type, MapOf):
            return self._map(type.value)
        assert isinstance(type, TupleOf | BagOf)
        return (self._bag if isinstance(type, BagOf) else self._tuple)(type.members)

    def _until(self, marks: str) -> tuple[str, str]:
        """The text before the first of these marks, and that mark."""
        found = re.compile(f"[{re.escape(marks)}]").search(self._text, self._at)
        if not found:
            raise ValueError(marks)
        return self._take(found)

    def _balanced(self, closer: str) -> tuple[str, str]:
        """The same, up to a comma or this closer that is outside all brackets."""
        expected: list[str] = []
        for found in _MARKS.finditer(self._text, self._at):
            mark = found[0]
            if mark in _CLOSERS:
                expected.append(_CLOSERS[mark])
            elif not expected and mark in (",", closer):
                return self._take(found)
            elif expected and mark == expected[-1]:
                expected.pop()
            elif mark != "," and (not expected or closer == ")"):
                break
        raise ValueError(closer)

    def _take(self, found: re.Match[str]) -> tuple[str, str]:
        before, self._at = self._text[self._at : found.start()], found.end()
        return before, found[0]

    def _bag(self, members: tuple[Member, ...]) -> list[tuple[Any, ...]]:
        self._until("{")
        tuples = []
        while (item := self._tuple(members)) is not None:
            tuples.append(item)
            if self._until(",}")[1] == "}":
                break
        return tuples

    def _tuple(self, members: tuple[Member, ...]) -> tuple[Any, ...] | None:
        if self._until("(}")[1] == "}":
            self._at -= 1
            return None
        fields: list[Any] = []
        if is_ragged(members):
            mark = ","
            while mark == ",":
                text, mark = self._balanced(")")
                fields.append(text.encode())
            return tuple(fields)
        for member, mark in zip(members, "," * (len(members) - 1) + ")", strict=True):
            if isinstance(member.type, Atom):
                fields.append(self._until(mark)[0].encode())
            else:
                fields.append(self.read(member.type))
                self._until(mark)
        return tuple(fields)

    def _map(self, type: Type) -> dict[str, Any]:
        self._until("[")
        entries: dict[str, Any] = {}
        mark = "]" if self._text.startswith("]", self._at) else ","
        while mark == ",":
            if not (key := self._until("#")[0]):
                raise ValueError("#")
            text, mark = self._balanced("]")
            if isinstance(type, Atom) or not text:
                entries[key] = text.encode() or None
            else:
                entries[key] = _Scanner(text).read(type)
        return entries
