import re

import polars as pl

from pigstream.functions.casts.parsing import JAVA_SPACE
from pigstream.functions.signatures import fits, fixed, mismatch, overloads
from pigstream.model.errors import ScriptError, unsupported
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import UNTYPED, Atom, BagOf, Member

TEXT = Atom.CHARARRAY
_TOKENS = BagOf((Member("token", TEXT),))
_ASCII_CLASSES = {"d": "digit", "w": "word", "s": "space"}


def _tokenize(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r'[",()*]', " ").str.split(" ").list.filter(pl.element() != "")


def _tokenize_at(text: pl.Expr, delimiters: pl.Expr) -> pl.Expr:
    one_token = pl.format("[^{}]+", delimiters.str.escape_regex())
    return text.str.extract_all(one_token.replace("[^]+", "(?s).+"))


def _concat(call: Call) -> Kernel:
    types = call.types
    if len(types) < 2 or not all(fits(type, TEXT) for type in types):
        raise mismatch("CONCAT", types, "two or more chararrays")
    if all(type in UNTYPED for type in types):
        bytes = Atom.BYTES
        return Kernel("CONCAT", (bytes,) * len(types), bytes, lambda a, *rest: sum(rest, a))
    return Kernel("CONCAT", (TEXT,) * len(types), TEXT, pl.concat_str)


def matches(call: Call) -> Kernel:
    """The MATCHES operator. Java's classes are ASCII, and its pattern must match the whole text."""
    if not all(fits(type, TEXT) for type in call.types):
        raise mismatch("MATCHES", call.types, "two chararrays")
    if not isinstance(pattern := call.constants.get(1), str):
        raise unsupported("MATCHES with a pattern that is not a constant")

    def translate(escape: re.Match[str]) -> str:
        if name := _ASCII_CLASSES.get(escape[1].lower()):
            return f"[[:{'^' * escape[1].isupper()}{name}:]]"
        return escape[1] if escape[1] in "<>" else escape[0]

    translated = re.sub(r"\\(.)", translate, pattern)
    try:
        pl.Series([""]).str.contains(translated)
    except pl.exceptions.ComputeError as error:
        reason = re.search(r"^error: (.*)", str(error), re.MULTILINE)
        raise ScriptError(f"cannot use this pattern: {reason[1] if reason else error}") from None
    whole = rf"\A(?:{translated})\z"
    return Kernel("MATCHES", (TEXT, TEXT), Atom.BOOLEAN, lambda text, _: text.str.contains(whole))


BUILTINS: dict[str, Builtin] = {
    "CONCAT": _concat,
    "ENDSWITH": fixed("ENDSWITH", [TEXT, TEXT], Atom.BOOLEAN, lambda t, e: t.str.ends_with(e)),
    "LOWER": fixed("LOWER", [TEXT], TEXT, lambda t: t.str.to_lowercase()),
    "STARTSWITH": fixed(
        "STARTSWITH", [TEXT, TEXT], Atom.BOOLEAN, lambda t, s: t.str.starts_with(s)
    ),
    "TOKENIZE": overloads(
        Kernel("TOKENIZE", (TEXT,), _TOKENS, _tokenize),
        Kernel("TOKENIZE", (TEXT, TEXT), _TOKENS, _tokenize_at),
    ),
    "TRIM": fixed("TRIM", [TEXT], TEXT, lambda t: t.str.strip_chars(JAVA_SPACE)),
    "UPPER": fixed("UPPER", [TEXT], TEXT, lambda t: t.str.to_uppercase()),
}
