r"""The second dialect of MATCHES.

Pig gives a constant pattern to dk.brics.automaton unless it spots syntax that only Java has. There
`.` takes line ends, double quotes enclose plain text, and `\t` is the letter t.
"""

import re

_ONLY_JAVA = re.compile(r"&&|[?*+}][?+]|[$^]|\(\?|\[[^\]]*\[")
_JAVA_ESCAPES = frozenset("0123456789aexucQwWdDsSpPbBAGzZ")
_ONE = r"(?:\\.|[^\\])"
_MEMBER = re.compile(rf"({_ONE})(?:-((?!\]){_ONE}))?", re.DOTALL)
_ATOM = re.compile(rf'\[({_ONE}(?:\\.|[^\\\]])*)\]|"([^"]*)"|(\(\)|\.)|(\\.|[^\\\["(])', re.DOTALL)
_REPEAT = re.compile(r"[?*+]|\{[0-9]+(?:,[0-9]*)?\}")


def as_java(pattern: str) -> str:
    """The Java pattern that matches what MATCHES would with this constant."""
    unescaped = re.sub(r"\\.", "_", pattern, flags=re.DOTALL)
    if _JAVA_ESCAPES.intersection(re.findall(r"\\(.)", pattern, re.DOTALL)):
        return pattern
    return pattern if _ONLY_JAVA.search(unescaped) else _from_brics(pattern) or pattern


def _from_brics(pattern: str) -> str | None:
    """None if the library would refuse it, which leaves it to Java."""
    parts, at, depth, needs_atom = ["(?s)"], 0, 0, True
    while at < len(pattern):
        next = pattern[at]
        if not needs_atom and (repeat := _REPEAT.match(pattern, at)):
            parts.append(repeat[0])
            at = repeat.end()
        elif (needs_atom or next not in "|){") and (atom := _ATOM.match(pattern, at)):
            parts.append(_atom(atom))
            at, needs_atom = atom.end(), False
        elif next in "(|" or (next == ")" and depth):
            parts.append(next)
            depth += (next == "(") - (next == ")")
            at, needs_atom = at + 1, next != ")"
        else:
            return None
    return None if depth or needs_atom else "".join(parts)


def _atom(atom: re.Match[str]) -> str:
    members, quoted, same, character = atom.groups()
    if members:
        spans = ((a[-1], (z or a)[-1]) for a, z in _MEMBER.findall(members))
        kept = "".join(f"{_plain(a)}-{_plain(z)}" for a, z in spans if a <= z)
        return f"[{kept}]" if kept else r"[^\s\S]"
    if character:
        return _plain(character[-1])
    return same or f"(?:{_plain(quoted)})"


def _plain(text: str) -> str:
    return "".join(c if c.isalnum() else f"\\{c}" for c in text)
