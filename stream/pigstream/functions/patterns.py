"""The built-ins that take a regular expression.

Each is written for one row in Python, which is always right, and for Polars, which serves when the
pattern is a constant that it can run.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from pigstream.functions.by_row import Thrown, by_row, mostly
from pigstream.functions.casts import cast
from pigstream.functions.nested import pack, unless_null
from pigstream.functions.regex import Match, Pattern, is_not_one_line, translate, whole
from pigstream.functions.regex_simple import as_java
from pigstream.functions.signatures import overloads
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import UNKNOWN_MEMBERS, Atom, BagOf, Member, Ragged, TupleOf, Type, form

TEXT = Atom.CHARARRAY

Vectorised = Callable[[pl.Expr], pl.Expr]


def pattern_kernel(
    call: Call,
    name: str,
    parameters: Sequence[Type],
    type: Type,
    one_row: Callable[..., Any],
    vectorise: Callable[..., Vectorised | None],
    *,
    lenient: bool = False,
) -> Kernel:
    """Both functions take a Pattern and the arguments after it, and `one_row` the text before it.

    A lenient function gives null for a pattern that is null or wrong, where the others fail.
    """

    def from_source(text: str | None, source: str | None = r"\s", *rest: Any) -> Any:
        if text is None or (source is None and lenient):
            return None
        if source is None:
            raise Thrown("the pattern is null")
        try:
            return one_row(text, translate(source), *rest)
        except ScriptError as error:
            if lenient:
                return None
            raise Thrown(error.message) from None

    slow = by_row(name, parameters, type, from_source)
    overloads(slow)(call)
    source, *rest = [call.constants.get(i) for i in range(1, len(parameters))] or [r"\s"]
    if not isinstance(source, str):
        return slow
    try:
        pattern = translate(source).check()
    except ScriptError:
        if not lenient:
            raise
        return Kernel(name, slow.parameters, type, lambda *_: pl.lit(None, form(type)))
    build = None if pattern.polars is None or None in rest else vectorise(pattern, *rest)
    if build is None:
        return slow

    def odd_row(text: str, *_: Any) -> Any:
        with suppress(Thrown):
            return from_source(text, source, *rest)

    fast = Kernel(name, slow.parameters, type, lambda text, *_: build(text))
    if pattern.sees_line_ends:
        return mostly(fast, lambda text, *_: is_not_one_line(text), odd_row)
    return fast


def for_polars(pattern: Pattern, entire: bool = False) -> str:
    assert pattern.polars is not None
    return whole(pattern.polars) if entire else pattern.polars


def _option(call: Call, default: bool) -> bool:
    return call.options[0].lower() == "true" if call.options else default


def untyped(texts: pl.Expr) -> pl.Expr:
    return cast(texts, Ragged(TEXT), Ragged(Atom.VARIANT))


def matches(call: Call) -> Kernel:
    """The MATCHES operator."""
    if len(call.constants) == 2:  # Pig's constant folding loses the answer
        return Kernel("MATCHES", (TEXT, TEXT), Atom.BOOLEAN, lambda *_: pl.lit(None, pl.Boolean))
    if isinstance(source := call.constants.get(1), str):
        call = replace(call, constants={1: as_java(source)})
    kernel = match_whole(call, "MATCHES")
    if kernel.fails is None:
        return kernel
    fails = kernel.fails
    return replace(kernel, fails=lambda result, text, p: unless_null(p, fails(result, text, p)))


def match_whole(call: Call, name: str) -> Kernel:
    return pattern_kernel(
        call,
        name,
        (TEXT, TEXT),
        Atom.BOOLEAN,
        lambda text, pattern: pattern.match(text, entire=True) is not None,
        lambda pattern: lambda text: text.str.contains(for_polars(pattern, entire=True)),
    )


def _extract(call: Call) -> Kernel:
    entire = _option(call, default=False)

    def one_row(text: str, pattern: Pattern, group: int | None) -> str | None:
        found = pattern.match(text, entire=entire)
        if group is None or (found and group < 0):
            raise Thrown("the group's number is null or negative")
        return found[group] if found and group <= pattern.groups else None

    def vectorise(pattern: Pattern, group: int) -> Vectorised | None:
        if not 0 <= group <= pattern.groups:
            return None
        return lambda text: text.str.extract(for_polars(pattern, entire), group)

    return pattern_kernel(call, "REGEX_EXTRACT", (TEXT, TEXT, Atom.INT), TEXT, one_row, vectorise)


def _extract_all(call: Call) -> Kernel:
    entire = _option(call, default=True)

    def one_row(text: str, pattern: Pattern) -> tuple[str | None, ...] | None:
        found = pattern.match(text, entire=entire)
        return found.groups() if found else None

    def vectorise(pattern: Pattern) -> Vectorised | None:
        def build(text: pl.Expr) -> pl.Expr:
            # An empty group comes first, to tell no match from a match whose groups are all null.
            found = text.str.extract_groups(f"()(?:{for_polars(pattern, entire)})")
            groups = pl.list([pl.field(str(i + 2)) for i in range(pattern.groups)])
            row = unless_null(pl.field("1"), pack([untyped(groups)]))
            return found.struct.with_fields(row=row).struct.field("row")

        return build if pattern.groups else None

    return pattern_kernel(
        call, "REGEX_EXTRACT_ALL", (TEXT, TEXT), TupleOf(UNKNOWN_MEMBERS), one_row, vectorise
    )


def _search(call: Call) -> Kernel:
    def one_row(text: str, pattern: Pattern) -> list[tuple[str | None]] | None:
        found = list(pattern.matches(text))
        if found and not pattern.groups:
            raise Thrown("the pattern has no group")
        return [(match[1],) for match in found] or None

    def vectorise(pattern: Pattern) -> Vectorised | None:
        def build(text: pl.Expr) -> pl.Expr:
            found = text.str.extract_all(for_polars(pattern))
            group = pl.element().str.extract(for_polars(pattern, entire=True))
            return pl.when(found.list.len() > 0).then(found.list.eval(group))

        return None if pattern.may_be_empty or pattern.has_anchors or not pattern.groups else build

    type = BagOf((Member("match", TEXT),))
    return pattern_kernel(call, "REGEX_SEARCH", (TEXT, TEXT), type, one_row, vectorise)


def _template(replacement: str | None, pattern: Pattern) -> list[str | int] | None:
    """Plain texts and the numbers of groups, or None if Java would refuse the replacement."""
    if replacement is None:
        return None
    parts: list[str | int] = []
    syntax = r"\$([0-9]+)|\$\{(\w+)\}|\\(.)|([^$\\]+)|."
    for digits, name, escaped, plain in re.findall(syntax, replacement, re.DOTALL):
        if digits and int(digits[0]) <= pattern.groups:
            end = 1
            while end < min(len(digits), 9) and int(digits[: end + 1]) <= pattern.groups:
                end += 1
            parts += [int(digits[:end]), digits[end:]]
        elif escaped or plain or name in pattern.names:
            parts.append(escaped or plain or pattern.names[name])
        else:
            return None
    return parts


def replaced(text: str, pattern: Pattern, replacement: str | None) -> str | None:
    template, pieces, end = _template(replacement, pattern), [], 0
    for found in pattern.matches(text):
        if template is None:
            return None
        pieces += [text[end : found.start()], *(_filled(part, found) for part in template)]
        end = found.end()
    return "".join(pieces) + text[end:]


def _replace(call: Call) -> Kernel:
    def vectorise(pattern: Pattern, replacement: str) -> Vectorised | None:
        template = _template(replacement, pattern)
        if template is None or (pattern.may_be_empty and template):
            return None
        parts = (f"${{{p}}}" if isinstance(p, int) else p.replace("$", "$$") for p in template)
        value = "".join(parts)
        # Without the group, Polars takes a pattern of plain letters, and its `$`, literally.
        return lambda text: text.str.replace_all(f"(?:{for_polars(pattern)})", value)

    return pattern_kernel(
        call, "REPLACE", (TEXT, TEXT, TEXT), TEXT, replaced, vectorise, lenient=True
    )


def _filled(part: str | int, found: Match) -> str:
    return part if isinstance(part, str) else found[part] or ""


BUILTINS: dict[str, Builtin] = {
    "REGEX_EXTRACT": _extract,
    "REGEX_EXTRACT_ALL": _extract_all,
    "REGEX_SEARCH": _search,
    "REPLACE": _replace,
}
