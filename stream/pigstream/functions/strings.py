"""The string built-ins that take no regular expression."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from pigstream.functions.by_row import mostly
from pigstream.functions.casts.parsing import JAVA_SPACE
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import unless_null
from pigstream.functions.patterns import matches as matches
from pigstream.functions.signatures import fits, fixed, mismatch, overloads
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import UNTYPED, Atom, BagOf, Member, Ragged, Type, settled

TEXT, INT = Atom.CHARARRAY, Atom.INT
_TOKENS = BagOf((Member("token", TEXT),), "tuple_of_tokens")
_TWO_UNITS = r"[^\x00-\uffff]"


def length(text: pl.Expr) -> pl.Expr:
    """In UTF-16 units, as Java counts."""
    return text.str.len_chars() + text.str.count_matches(_TWO_UNITS)


def utf16(text: str) -> bytes:
    return text.encode("utf-16-le")


def from_utf16(units: bytes) -> str:
    """Half of a pair becomes a question mark, as when Pig stores it."""
    return units.decode("utf-16-le", "surrogatepass").encode(errors="replace").decode()


def has_pairs(text: pl.Expr, *_: pl.Expr) -> pl.Expr:
    """Whether positions in Java and in Polars may differ."""
    return text.str.contains(_TWO_UNITS)


def backwards(text: pl.Expr) -> pl.Expr:
    """`str.reverse` would keep a combining accent after its letter."""
    return text.str.split("").list.reverse().list.join("")


def null_fails(name: str) -> Callable[..., pl.Expr]:
    """For a kernel whose result is null only where Pig throws on a null argument."""
    return lambda result, *_: pl.when(result.is_null()).then(pl.lit(f"{name} was given null"))


def _pieces(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r'[",()*]', " ").str.split(" ")


def _tokens(text: pl.Expr) -> pl.Expr:
    return _pieces(text).list.filter(pl.element() != "")


def _tokens_at(text: pl.Expr, delimiters: pl.Expr) -> pl.Expr:
    one_token = pl.format("[^{}]+", delimiters.str.escape_regex())
    text = unless_null(delimiters, text)  # a constant text must become a column
    return text.str.extract_all(one_token.replace("[^]+", "(?s).+"))


def _tokenize(call: Call) -> Kernel:
    def fails(_: pl.Expr, text: pl.Expr, delimiters: pl.Expr) -> pl.Expr:
        return unless_null(text, null_fails("TOKENIZE")(delimiters))

    may_fail = call.constants.get(1) is None
    pieces = Kernel("TOKENIZE", (TEXT,), _TOKENS, _pieces)
    kernel = overloads(
        Kernel("TOKENIZE", (TEXT,), _TOKENS, _tokens, with_blanks=pieces),
        Kernel("TOKENIZE", (TEXT, TEXT), _TOKENS, _tokens_at, fails if may_fail else None),
    )(call)
    assert isinstance(kernel, Kernel)
    return replace(
        kernel, label=f"bag_of_tokenTuples_from_{next(iter(call.names), None) or 'null'}"
    )


def _concat(call: Call) -> Kernel:
    types = call.types
    if len(types) == 1 and isinstance(types[0], Ragged):
        row = (Ragged(TEXT),)
        return Kernel("CONCAT", row, TEXT, lambda r: r.list.join("", ignore_nulls=False))
    if len(types) < 2 or not all(fits(type, TEXT) for type in types):
        raise mismatch("CONCAT", types, "two or more chararrays")
    if all(type in UNTYPED for type in types):
        bytes = Atom.BYTES
        return Kernel("CONCAT", (bytes,) * len(types), bytes, lambda a, *rest: sum(rest, a))
    return Kernel("CONCAT", (TEXT,) * len(types), TEXT, pl.concat_str)


def _of_any_values(
    name: str, type: Type, build: Callable[..., pl.Expr], count: int | None = None
) -> Callable[[Call], Kernel]:
    """A function that starts by printing its arguments, whatever their types."""

    def choose(call: Call) -> Kernel:
        types = tuple(map(settled, call.types))
        if not types or len(types) != (count or len(types)):
            raise mismatch(name, types, f"{count or 'one or more'} values")
        return Kernel(name, types, type, lambda *values: build(*map(to_text, values, types)))

    return choose


def _equals_ignoring_case(call: Call) -> Kernel:
    def folded(text: pl.Expr) -> pl.Expr:
        # Java compares a letter at a time, so ß must not become SS, nor İ two characters.
        return text.str.replace_many(["ß", "İ"], ["ẞ", "i"]).str.to_uppercase().str.to_lowercase()

    name = "EqualsIgnoreCase"
    kernel = _of_any_values(name, Atom.BOOLEAN, lambda a, b: folded(a) == folded(b), 2)(call)
    return replace(kernel, fails=null_fails(name))


def _substring(text: pl.Expr, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    is_valid = (start >= 0) & (start <= end) & (start <= text.str.len_chars())
    return pl.when(is_valid).then(text.str.slice(start, (end - start).clip(0)))


def _substring_of_units(text: str, start: int | None, end: int | None) -> str | None:
    units = utf16(text)
    if start is None or end is None or not 0 <= start <= min(end, len(units) // 2):
        return None
    return from_utf16(units[2 * start : 2 * end])


def _index_of(text: pl.Expr, wanted: pl.Expr) -> pl.Expr:
    before = text.str.split(wanted).list.first()
    found = pl.when(wanted == "").then(0).otherwise(length(before).cast(pl.Int32))
    return _or_minus_one(text.str.contains(wanted, literal=True), found)


def _index_from(text: pl.Expr, wanted: pl.Expr, start: pl.Expr) -> pl.Expr:
    skipped = start.clip(0, text.str.len_chars().cast(pl.Int32))
    index = unless_null(start, _index_of(text.str.slice(skipped), wanted))
    return _or_minus_one(index >= 0, index + skipped)


def _index_in_units(text: str, wanted: str | None, start: int | None) -> int | None:
    if wanted is None or start is None:
        return None
    units = utf16(text)
    index = units.find(utf16(wanted), min(max(2 * start, 0), len(units)))
    while index > 0 and index % 2:
        index = units.find(utf16(wanted), index + 1)
    return index // 2


def _last_index_of(text: pl.Expr, wanted: pl.Expr) -> pl.Expr:
    from_end = _index_of(backwards(text), backwards(wanted))
    return _or_minus_one(from_end >= 0, (length(text) - length(wanted) - from_end).cast(pl.Int32))


def _last_index_of_letter(text: pl.Expr, letter: pl.Expr) -> pl.Expr:
    after = text.str.split(letter).list.last()
    return length(text).cast(pl.Int32) - length(after).cast(pl.Int32) - 1


def _last_index(call: Call) -> Kernel | Aggregate:
    wanted = call.constants.get(1)
    is_letter = isinstance(wanted, str) and len(utf16(wanted)) == 2
    build = _last_index_of_letter if is_letter else _last_index_of
    return fixed("LAST_INDEX_OF", [TEXT, TEXT], INT, build)(call)


def _or_minus_one(is_found: pl.Expr, index: pl.Expr) -> pl.Expr:
    return pl.when(is_found).then(index).when(~is_found).then(-1)


def _first_letter(name: str, change: Callable[[pl.Expr], pl.Expr]) -> Builtin:
    def build(text: pl.Expr) -> pl.Expr:
        first = text.str.head(1)
        changed = change(first.str.replace("İ", "I") if name == "LCFIRST" else first)
        return pl.when(length(changed) == 1).then(changed + text.str.slice(1)).otherwise(text)

    return fixed(name, [TEXT], TEXT, build)


def _trim_end(text: pl.Expr) -> pl.Expr:
    """Pig looks for ` +$`, and Java's `$` also matches before a last line end."""
    ending = r" +(\r\n|[\n\r\u0085\u2028\u2029])?\z"
    return text.str.replace(ending, "${1}")


BUILTINS: dict[str, Builtin] = {
    "CONCAT": _concat,
    "ENDSWITH": fixed("ENDSWITH", [TEXT, TEXT], Atom.BOOLEAN, lambda t, e: t.str.ends_with(e)),
    "EqualsIgnoreCase": _equals_ignoring_case,
    "INDEXOF": overloads(
        Kernel("INDEXOF", (TEXT, TEXT), INT, _index_of),
        mostly(Kernel("INDEXOF", (TEXT, TEXT, INT), INT, _index_from), has_pairs, _index_in_units),
    ),
    "LAST_INDEX_OF": _last_index,
    "LCFIRST": _first_letter("LCFIRST", lambda t: t.str.to_lowercase()),
    "LOWER": fixed("LOWER", [TEXT], TEXT, lambda t: t.str.to_lowercase()),
    "LTRIM": fixed("LTRIM", [TEXT], TEXT, lambda t: t.str.strip_chars_start(" ")),
    "RTRIM": fixed("RTRIM", [TEXT], TEXT, _trim_end),
    "STARTSWITH": fixed(
        "STARTSWITH", [TEXT, TEXT], Atom.BOOLEAN, lambda t, s: t.str.starts_with(s)
    ),
    "SUBSTRING": overloads(
        mostly(
            Kernel("SUBSTRING", (TEXT, INT, INT), TEXT, _substring), has_pairs, _substring_of_units
        )
    ),
    "StringConcat": _of_any_values("StringConcat", TEXT, pl.concat_str),
    "TOKENIZE": _tokenize,
    "TRIM": fixed("TRIM", [TEXT], TEXT, lambda t: t.str.strip_chars(JAVA_SPACE)),
    "UCFIRST": _first_letter("UCFIRST", lambda t: t.str.to_uppercase()),
    "UPPER": fixed("UPPER", [TEXT], TEXT, lambda t: t.str.to_uppercase()),
}
