"""bigintegers and bigdecimals. Python's Decimal does the work, a value at a time.

Polars' own Decimal has one scale for a column and 38 digits, where Java has a scale for each value.
"""

import decimal
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import polars as pl

from pigstream.functions.nested import by_column
from pigstream.model.types import Atom, form

MOST_DIGITS = 4000
"""On each side of the point. Without a limit, 1E999999999 + 1 would fill the memory."""
EXACT = decimal.Context(prec=8 * MOST_DIGITS, traps=[])

ZERO = "1"
"""The `order` of zero."""

_FORM = form(Atom.BIGDECIMAL)
_SYNTAX = {
    Atom.BIGINTEGER: re.compile(r"[+-]?[0-9]+"),
    Atom.BIGDECIMAL: re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,9})?"),
}
_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def scale(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def fits(number: Decimal) -> bool:
    return number.is_finite() and number.adjusted() < MOST_DIGITS and scale(number) <= MOST_DIGITS


def column_of(numbers: Iterable[Decimal | None]) -> pl.Series:
    kept = [None if n is None or not fits(n) else n or n.copy_abs() for n in numbers]  # no -0
    parts = {
        "order": pl.Series([None if n is None else _order(n) for n in kept], dtype=pl.String),
        "text": pl.Series([None if n is None else str(n) for n in kept], dtype=pl.String),
    }
    whole = pl.when(pl.col("text").is_not_null()).then(pl.struct("order", "text"))
    return pl.DataFrame(parts).select(whole).to_series()


def numbers_in(column: pl.Series) -> list[Decimal | None]:
    return [None if text is None else Decimal(text) for text in column.struct["text"].to_list()]


def _order(number: Decimal) -> str:
    """Text that sorts as the number does, and is the same for 1.0 and 1.00."""
    if not number:
        return ZERO
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    size = f"{number.adjusted() + MOST_DIGITS:04}{digits}"
    return f"2{size}" if number > 0 else f"0{size.translate(_COMPLEMENT)}~"


def parse_big(text: pl.Expr, to: Atom) -> pl.Expr:
    valid = _SYNTAX[to].fullmatch

    def convert(texts: pl.Series) -> pl.Series:
        return column_of(Decimal(t) if t and valid(t) else None for t in texts.to_list())

    return by_column(text, convert, _FORM)


def compute(function: Callable[..., Decimal | None], values: Sequence[pl.Expr]) -> pl.Expr:
    """Null if any argument is."""

    def convert(rows: pl.Series) -> pl.Series:
        arguments = zip(*map(numbers_in, rows.struct.unnest()), strict=True)
        return column_of(None if None in row else function(*row) for row in arguments)

    return by_column(pl.struct(v.alias(str(i)) for i, v in enumerate(values)), convert, _FORM)


def truncated(number: Decimal) -> Decimal:
    return number.quantize(Decimal(1), decimal.ROUND_DOWN, EXACT)


def low_bits(value: pl.Expr) -> pl.Expr:
    """As a long, the way Java narrows it."""

    def convert(column: pl.Series) -> pl.Series:
        bits = [None if n is None else int(n) % 2**64 for n in numbers_in(column)]
        return pl.Series(bits, dtype=pl.UInt64).reinterpret(signed=True)

    return by_column(value, convert, pl.Int64())
