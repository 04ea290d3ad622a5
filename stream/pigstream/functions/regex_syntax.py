"""Reads the syntax of java.util.regex.Pattern, as of Java 17."""

import re
from dataclasses import dataclass, replace

from pigstream.functions.regex_classes import ESCAPES, class_named, literal, span
from pigstream.model.errors import ScriptError

DEEPEST = 50
LARGEST = 100_000
"""Characters in a pattern, with its counted repeats written out."""

LINE_ENDS = r"\n\r\u0085\u2028\u2029"
_NOT_IN_CRLF = r"(?!(?<=\r)\n)"
_END = rf"(?:{_NOT_IN_CRLF}(?=(?:\r\n|[{LINE_ENDS}])?\z))"
_LINE_END = rf"(?:{_NOT_IN_CRLF}(?=[{LINE_ENDS}]|\z))"
_LINE_START = rf"(?:{_NOT_IN_CRLF}(?<![^{LINE_ENDS}])(?!\z))"
ONE_LINE_ANCHORS = {_END: r"(?:\z)", _LINE_END: r"(?:\z)", _LINE_START: r"(?:\A)"}

_CHARACTER = (
    r"\\(?:u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|x\{(?:10|0?[0-9a-fA-F])?[0-9a-fA-F]{1,4}\})"
    r"|0(?P<octal>[0-3]?[0-7]{1,2})|c(?P<control>.)|(?P<named>[tnrfae])|(?P<quoted>[^a-zA-Z0-9]))"
    r"|(?P<plain>[^\\])"
)
_NAMED = dict(zip("tnrfae", "\t\n\r\f\a\x1b", strict=True))


def bad_pattern(reason: str) -> ScriptError:
    hint = "patterns are Java's, and in a script each backslash is doubled"
    return ScriptError(f"cannot use this pattern: {reason}", hint)


@dataclass(frozen=True)
class Part:
    text: str
    may_be_empty: bool = False
    size: int = 1


class Translator:
    def __init__(self, java: str) -> None:
        if len(java) > LARGEST:
            raise bad_pattern(f"it is over {LARGEST:,} characters long")
        self._java = re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", _unquote, java, flags=re.DOTALL)
        self._at = 0
        self._flags: set[str] = set()
        self.groups = 0
        self.names: dict[str, int] = {}
        self.has_anchors = self.backtracks = False

    def pattern(self) -> Part:
        part = self._choices(0)
        if self._at < len(self._java):
            raise bad_pattern("a ) closes nothing")
        if part.size > LARGEST:
            raise bad_pattern(f"its repeats come to over {LARGEST:,} characters")

        def if_known(reference: re.Match[str]) -> str:
            return reference[0] if int(reference[1]) <= self.groups else "(?!)"

        return replace(part, text=re.sub(r"\\g<([0-9]+)>", if_known, part.text))

    def _take(self, syntax: str) -> re.Match[str] | None:
        if "x" in self._flags and (blank := _BLANK.match(self._java, self._at)):
            self._at = blank.end()
        if found := re.compile(syntax, re.DOTALL).match(self._java, self._at):
            self._at = found.end()
        return found

    def _choices(self, depth: int) -> Part:
        choices = [self._sequence(depth)]
        while self._take(r"\|"):
            choices.append(self._sequence(depth))
        text = "|".join(choice.text for choice in choices)
        return Part(text, any(c.may_be_empty for c in choices), sum(c.size for c in choices))

    def _sequence(self, depth: int) -> Part:
        parts = []
        while not self._take(r"(?=[|)]|\Z)"):
            if flags := self._take(r"\(\?([idmsuxU]*)-?([idmsuxU]*)\)"):
                self._flags = (self._flags | set(flags[1])) - set(flags[2])
            else:
                parts.append(self._repeated(self._atom(depth)))
        text = "".join(part.text for part in parts)
        return Part(text, all(p.may_be_empty for p in parts), sum(p.size for p in parts))

    def _repeated(self, part: Part) -> Part:
        repeat = self._take(r"(?:([*+?])|\{([0-9]{1,9})(?:,([0-9]{0,9}))?\})([?+]?)")
        if not repeat:
            return part
        least = int(repeat[2] or repeat[1] == "+")
        if repeat[3] and int(repeat[3]) < least:
            raise bad_pattern(f"the repeat {repeat[0]} counts down")
        self.backtracks |= repeat[4] == "+"
        size = part.size * max(least, 1)
        return Part(part.text + repeat[0], part.may_be_empty or not least, size)

    def _atom(self, depth: int) -> Part:
        if self._take(r"\("):
            return self._group(_deeper(depth))
        if self._take(r"\["):
            return Part(self._cased(self._class(_deeper(depth))))
        if self._take(r"\."):
            ends = r"\n" if "d" in self._flags else LINE_ENDS
            return Part("(?s:.)" if "s" in self._flags else f"[^{ends}]")
        if anchor := self._take(r"[$^]|\\[AbBGzZ]"):
            self.has_anchors = True
            return Part(self._anchor(anchor[0]), may_be_empty=True)
        if reference := self._take(r"\\([1-9])|\\k<(\w+)>"):
            return Part(self._back_reference(reference), may_be_empty=True)
        if self._take(r"\\R"):
            return Part(rf"(?:\r\n|{ESCAPES['v']})")
        if self._take(r"(?=\{[0-9]+,?[0-9]*\})"):  # Java lets a count repeat nothing
            return Part("(?:)", may_be_empty=True)
        if repeat := self._take(r"[*+?{]"):
            raise bad_pattern(f"the {repeat[0]} repeats nothing")
        if shorthand := self._shorthand():
            return Part(shorthand)
        character = self._character()
        if "i" in self._flags and character.lower() != character.upper():
            return Part(self._cased(f"[{span(character, character, self._flags)}]"))
        return Part(literal(character))

    def _group(self, depth: int) -> Part:
        outer, opening = self._flags, "("
        if special := self._take(r"\?(?:<?[=!]|>)"):
            opening, self.backtracks = f"({special[0]}", True
        elif flags := self._take(r"\?([idmsuxU]*)-?([idmsuxU]*):"):
            opening, self._flags = "(?:", (outer | set(flags[1])) - set(flags[2])
        else:
            self.groups += 1
            if name := self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>"):
                self.names[name[1]] = self.groups
        inner = self._choices(depth)
        if not self._take(r"\)"):
            raise bad_pattern("a ( is never closed")
        self._flags = outer
        return Part(
            f"{opening}{inner.text})", inner.may_be_empty or opening[-1] in "=!", inner.size
        )

    def _anchor(self, java: str) -> str:
        by_line = "m" in self._flags
        if java == "^":
            return _LINE_START if by_line else r"(?:\A)"
        if java not in ("$", r"\Z"):
            return f"(?:{java})"
        return _LINE_END if by_line and java == "$" else _END

    def _back_reference(self, reference: re.Match[str]) -> str:
        self.backtracks = True
        group = int(reference[1]) if reference[1] else self.names.get(reference[2])
        if group is None:
            raise bad_pattern(f"no group is called {reference[2]}")
        while (digit := self._take("(?=([0-9]))")) and group * 10 + int(digit[1]) <= self.groups:
            group, self._at = group * 10 + int(digit[1]), self._at + 1
        return rf"(?{'i' * ('i' in self._flags)}:\g<{group}>)"

    def _class(self, depth: int) -> str:
        negated = "^" if self._take(r"\^") else ""
        items: list[str] = []
        while not (items and self._take(r"\]")):
            if self._take(r"\Z"):
                raise bad_pattern("a [ is never closed")
            if self._take(r"\["):
                items.append(self._class(_deeper(depth)))
            elif self._take("&&"):
                items.append("&&")
            elif shorthand := self._shorthand():
                items.append(shorthand)
            else:
                first = self._character()
                last = self._character() if self._take(r"-(?![\[\]]|\Z)") else first
                if last < first:
                    raise bad_pattern(f"the range {first}-{last} runs backwards")
                items.append(span(first, last, self._flags))
        return f"[{negated}{''.join(items).strip('&')}]"

    def _cased(self, characters: str) -> str:
        folds_unicode = "i" in self._flags and self._flags & {"u", "U"}
        return f"(?i:{characters})" if folds_unicode else characters

    def _shorthand(self) -> str | None:
        found = self._take(r"\\(?:([dDsSwWhHvV])|([pP])(?:\{([\w= -]+)\}|([A-Z])))")
        if not found:
            return None
        letter = found[1] or found[2]
        if found[2]:
            members = class_named(found[3] or found[4], self._flags)
        elif "U" in self._flags and letter in "dDsSwW":
            members = rf"[\{letter.lower()}]"
        else:
            members = ESCAPES[letter.lower()]
        return f"[^{members[1:]}" if letter.isupper() else members

    def _character(self) -> str:
        found = self._take(_CHARACTER)
        if not found:
            raise bad_pattern(f"{self._java[self._at : self._at + 2]} is not an escape")
        if found["high"]:
            return bytes.fromhex(found["high"] + found["low"]).decode("utf-16-be")
        if found["hex"]:
            return chr(int(found["hex"].strip("xu{}"), 16))
        if found["octal"]:
            return chr(int(found["octal"], 8))
        if found["control"]:
            return chr(ord(found["control"]) ^ 64)
        return _NAMED[found["named"]] if found["named"] else found["quoted"] or found["plain"]


_BLANK = re.compile(r"(?:\s|#.*)*", re.ASCII)


def _unquote(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[0]
    return "".join(rf"\x{{{ord(character):x}}}" for character in escape[1])


def _deeper(depth: int) -> int:
    if depth >= DEEPEST:
        raise bad_pattern(f"its brackets are over {DEEPEST} deep")
    return depth + 1
