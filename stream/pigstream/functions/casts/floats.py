"""Floats and doubles -> text, as Java 17 prints them."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
import polars as pl

_LOG_2 = math.log10(2)


def java_floats(values: pl.Series) -> pl.Series:
    """The shortest digits that read back, laid out as Java does: 0.001 and 1.0E7."""
    texts, size = values.cast(pl.String), np.abs(values.to_numpy())
    odd = np.flatnonzero((size >= 1e7) | ((size < 1e-3) & (size > 0)))
    if not len(odd):
        return texts
    sign, whole, power, digits, first = map(pl.col, ["sign", "whole", "power", "digits", "first"])
    significant = digits.str.strip_chars("0")
    zeros = digits.str.find("[1-9]").cast(pl.Int32)
    scientific = pl.format(
        "{}{}.{}E{}",
        sign,
        first,
        significant.str.slice(1).str.pad_end(1, "0"),
        power.cast(pl.Int32).fill_null(0) + whole.str.len_bytes().cast(pl.Int32) - 1 - zeros,
    )
    pattern = r"^(?<sign>-?)(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)(?:e(?<power>.*))?"
    parts = _digits(values.gather(odd)).str.extract_groups(pattern).struct.unnest()
    parts = parts.with_columns(digits=whole + pl.col("fraction"))
    parts = parts.with_columns(first=significant.str.head(1))
    return texts.scatter(odd, parts.select(scientific.fill_null(sign + "Infinity")).to_series())


def _digits(values: pl.Series) -> pl.Series:
    """Java 17 prints a whole number under 2**63 in full, less the digits that are all noise."""
    precision = 24 if values.dtype == pl.Float32 else 53
    size = np.abs(values.to_numpy()).astype(np.float64)
    large = np.flatnonzero((size >= 2.0**precision) & (size < 2.0**63))
    noise_bits = np.maximum(np.frexp(size[large])[1] - precision - 2, 0)
    unit = 10 ** (noise_bits * np.log10(2)).astype(np.uint64)
    rounded = pl.Series((size[large].astype(np.uint64) + unit // 2) // unit * unit)
    signed = rounded.cast(pl.Int128) * values.gather(large).sign().cast(pl.Int128)
    texts = values.cast(pl.String).scatter(large, signed.cast(pl.String))
    # Elsewhere it strays from the shortest digits only in these three places.
    smallest = float(np.finfo(np.float32 if precision == 24 else np.float64).smallest_subnormal)
    power_of_two = (np.frexp(size)[0] == 0.5) & ((size < 1) | (size >= 2.0**63))
    rows = np.flatnonzero(
        power_of_two | ((size >= 2.0**63) & (size < 2.0**90)) | (size < 1000 * smallest)
    )
    strays = [_long_division(value, precision, smallest) for value in values.gather(rows)]
    return texts.scatter(rows, pl.Series(strays, dtype=pl.String))


@lru_cache(4096)
def _long_division(value: float, precision: int, smallest: float) -> str:
    """Digits until they identify the value, with the overflows of Java 17's 32 or 64 bits."""
    mantissa, exponent = math.frexp(abs(value))
    power = math.floor((2 * mantissa - 1.5) * 0.289529654 + 0.176091259 + (exponent - 1) * _LOG_2)
    gap = Fraction(max(math.ldexp(1, exponent - precision), smallest))
    scaled = Fraction(abs(value)) / Fraction(10) ** power
    slack = gap / (4 if mantissa == 0.5 else 2) / Fraction(10) ** power
    unit = 5 ** max(power, 0) * max(d & -d for d in (scaled.denominator, slack.denominator))
    rest, margin, ten = int(scaled * unit), int(slack * unit), 10 * unit
    bits = 32 if max(rest, ten) < 2**31 else 64 if max(rest, ten) < 2**63 else 0

    def wrapped(number: int) -> int:
        return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) if bits else number

    digits, steps, low, high = 0, 0, False, False
    while steps < 2 or not (low or high):
        digits, rest = digits * 10 + rest // unit, rest % unit * 10
        margin, steps = wrapped(margin * 10), steps + 1
        low, high = rest < margin, wrapped(rest + margin) > ten - (not bits)
        if margin <= 0:
            low = high = True
    if high and (not low or 2 * rest > ten or (2 * rest == ten and digits % 2)):
        digits += 1
    return f"{'-' if value < 0 else ''}{digits}e{power - steps + 1}"
