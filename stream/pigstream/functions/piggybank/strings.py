"""PiggyBank's functions of text."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from pigstream.functions import date_patterns, patterns, splitting, strings
from pigstream.functions.by_row import by_row, mostly
from pigstream.functions.casts import cast
from pigstream.functions.casts.map_order import in_java_order
from pigstream.functions.casts.parsing import JAVA_SPACE
from pigstream.functions.casts.zones import UTC, zone_named
from pigstream.functions.nested import by_column, unless_null
from pigstream.functions.regex import translate
from pigstream.functions.signatures import fixed, mismatch, overloads
from pigstream.functions.strings import INT, TEXT, backwards, from_utf16, has_pairs, length, utf16
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import Atom, MapOf

_FNV_START, _FNV_PRIME = 33554467, 0x01000193
_URL = (
    r"(?i)^[\x00- ]*(?:https?|ftp|file|mailto):"
    r"(?://(?:[^/?#@]*@)?(\[[^]]*\]|[^/?#:]*)(?::[0-9]*)?(?:[/?#]|\z)|/?(?:[^/]|\z))"
)


def _fnv_of_column(texts: pl.Series) -> pl.Series:
    """Takes the first byte of every text, then the second of those that have one, and so on."""
    sizes = texts.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    data = np.frombuffer(texts.str.join().item().encode(), np.int8)
    rows = np.argsort(-sizes)
    starts, hashes = (np.cumsum(sizes) - sizes)[rows], np.full(len(rows), _FNV_START, np.int32)
    for offset, count in enumerate(len(rows) - np.cumsum(np.bincount(sizes))[:-1]):
        hashes[:count] = hashes[:count] * np.int32(_FNV_PRIME) ^ data[starts[:count] + offset]
    return pl.Series(hashes[np.argsort(rows)]).cast(pl.Int64).abs()


def _fnv(text: pl.Expr) -> pl.Expr:
    return unless_null(text, by_column(text, _fnv_of_column, pl.Int64()))


def _fnv_modulo(text: pl.Expr, modulus: pl.Expr) -> pl.Expr:
    return _fnv(text) % pl.when(modulus <= 0).then(2**32).otherwise(modulus.cast(pl.Int64))


def _regex_match(call: Call) -> Kernel:
    kernel = patterns.match_whole(call, "RegexMatch")
    return replace(kernel, type=INT, build=lambda *values: kernel.build(*values).cast(pl.Int32))


def _replace_many(text: str | None, replacements: dict[str, str | None] | None) -> str | None:
    for pattern, replacement in (replacements or {}).items():
        if text is None or not text.strip(JAVA_SPACE):
            break
        try:
            text = patterns.replaced(text, translate(pattern), replacement)
        except ScriptError:
            return None
    return text


def _replace_multi(call: Call) -> Kernel:
    if len(call.types) != 2 or not isinstance(call.types[1], MapOf):
        raise mismatch("REPLACE_MULTI", call.types, "a chararray, and a map of replacements")
    type = MapOf(TEXT)
    kernel = by_row("REPLACE_MULTI", (TEXT, type), TEXT, _replace_many)
    return replace(kernel, build=lambda text, map: kernel.build(text, in_java_order(map, type)))


def _reverse_units(text: str) -> str:
    return from_utf16(memoryview(utf16(text)).cast("H")[::-1].tobytes())


def _stuff(text: pl.Expr, start: pl.Expr, count: pl.Expr, filling: pl.Expr) -> pl.Expr:
    start, count = (
        number.clip(-1, 2**31).cast(pl.Int64, strict=False) for number in (start, count)
    )
    filling = pl.when(count > 0).then(filling).fill_null("")
    return text.str.head(start) + filling + text.str.slice(start + count)


def _stuff_fails(_: pl.Expr, text: pl.Expr, start: pl.Expr, count: pl.Expr, __: pl.Expr) -> pl.Expr:
    is_wrong = (start <= -1) | (start >= length(text)) | (count <= -1)
    reason = pl.lit("Stuff needs a start within the text, and a length that is not negative")
    return pl.when(text.is_not_null(), start.is_not_null(), count.is_not_null(), is_wrong).then(
        reason
    )


def _tester(name: str, test: Callable[[pl.Expr], pl.Expr]) -> Builtin:
    """Anything but a chararray fails the test, even a number."""

    def choose(call: Call) -> Kernel:
        if len(call.types) != 1:
            raise mismatch(name, call.types, "a chararray")
        if call.types[0] in (TEXT, Atom.VARIANT):
            return Kernel(name, (TEXT,), Atom.BOOLEAN, lambda text: test(text).fill_null(False))
        return Kernel(name, call.types, Atom.BOOLEAN, lambda _: pl.lit(False))

    return choose


def _is_real(text: pl.Expr) -> pl.Expr:
    return cast(text, TEXT, Atom.DOUBLE).is_not_null()


def _host(url: pl.Expr) -> pl.Expr:
    host = url.str.extract(_URL).fill_null("").str.to_lowercase()
    return pl.when(url.str.contains(_URL)).then(host)


def _date_extractor(call: Call) -> Kernel | Aggregate:
    """The options are the pattern to write; or the one to read, that one, and perhaps a zone."""
    given = call.options if len(call.options) > 1 else ("dd/MMM/yyyy:HH:mm:ss Z", *call.options)
    incoming, outgoing = (*given, "yyyy-MM-dd")[:2]
    zone = (zone_named(given[2]) if given[2:] else None) or UTC

    def build(text: pl.Expr) -> pl.Expr:
        return date_patterns.write(date_patterns.read(text, incoming, zone), outgoing)

    build(pl.first())  # refuses a wrong pattern
    return fixed("DateExtractor", [TEXT], TEXT, build)(call)


_SAME = {
    "INDEXOF": strings.BUILTINS["INDEXOF"],
    "LASTINDEXOF": strings.BUILTINS["LAST_INDEX_OF"],
    "LOWER": strings.BUILTINS["LOWER"],
    "LcFirst": strings.BUILTINS["LCFIRST"],
    "REPLACE": patterns.BUILTINS["REPLACE"],
    "RegexExtract": patterns.BUILTINS["REGEX_EXTRACT"],
    "RegexExtractAll": patterns.BUILTINS["REGEX_EXTRACT_ALL"],
    "SUBSTRING": strings.BUILTINS["SUBSTRING"],
    "Split": splitting.BUILTINS["STRSPLIT"],
    "Trim": strings.BUILTINS["TRIM"],
    "UPPER": strings.BUILTINS["UPPER"],
    "UcFirst": strings.BUILTINS["UCFIRST"],
}
_OWN = {
    "HashFNV": overloads(
        Kernel("HashFNV", (TEXT,), Atom.LONG, _fnv),
        Kernel("HashFNV", (TEXT, INT), Atom.LONG, _fnv_modulo),
    ),
    "LENGTH": fixed("LENGTH", [TEXT], INT, lambda text: length(text).cast(pl.Int32)),
    "REPLACE_MULTI": _replace_multi,
    "RegexMatch": _regex_match,
    "Reverse": overloads(
        mostly(Kernel("Reverse", (TEXT,), TEXT, backwards), has_pairs, _reverse_units)
    ),
    "Stuff": overloads(
        Kernel("Stuff", (TEXT, Atom.DOUBLE, Atom.DOUBLE, TEXT), TEXT, _stuff, _stuff_fails)
    ),
}
_TESTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "IsDouble": _is_real,
    "IsFloat": _is_real,
    "IsInt": lambda text: text.cast(pl.Int32, strict=False).is_not_null(),
    "IsLong": lambda text: text.cast(pl.Int64, strict=False).is_not_null(),
    "IsNumeric": lambda text: text.str.contains(r"\A-?[0-9]+(\.[0-9]+)?\z"),
}
_PACKAGE = "org.apache.pig.piggybank.evaluation"

BUILTINS: dict[str, Builtin] = {
    **{f"{_PACKAGE}.string.{name}": function for name, function in (_SAME | _OWN).items()},
    **{f"{_PACKAGE}.{name}": _tester(name, test) for name, test in _TESTS.items()},
    f"{_PACKAGE}.util.apachelogparser.DateExtractor": _date_extractor,
    f"{_PACKAGE}.util.apachelogparser.HostExtractor": fixed("HostExtractor", [TEXT], TEXT, _host),
}
