import math
import struct
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream.functions.casts import cast, from_text, to_column, to_values
from pigstream.functions.casts.big import MOST_DIGITS
from pigstream.functions.casts.checked import checked_cast
from pigstream.functions.casts.map_order import java_hashes
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.scanning import parse_complex
from pigstream.functions.keys import key
from pigstream.functions.maths import BUILTINS
from pigstream.functions.operators import operator_kernel
from pigstream.model.functions import Call
from pigstream.model.types import UNKNOWN_MEMBERS, Atom, BagOf, MapOf, Member, TupleOf, form

x = pl.col("x")
quick = settings(max_examples=20)
decimals = st.builds(
    lambda digits, scale: Decimal(f"{digits}E{scale}"),
    st.integers(-(10**45), 10**45) | st.integers(-20, 20),
    st.integers(-12, 12),
)


def members(*types):
    return tuple(Member(None, type) for type in types)


STRUCTURES = [
    TupleOf(members(Atom.INT, Atom.CHARARRAY)),
    TupleOf(members(Atom.BYTES, MapOf(Atom.INT))),
    TupleOf(UNKNOWN_MEMBERS),
    BagOf(members(Atom.CHARARRAY)),
    BagOf(members(Atom.INT, Atom.BYTES)),
    BagOf(members(MapOf(Atom.VARIANT))),
    BagOf(UNKNOWN_MEMBERS),
    MapOf(Atom.VARIANT),
    MapOf(BagOf(members(Atom.INT))),
]


def evaluate(values, type, expression):
    return to_column(values, type)[0].to_frame("x").select(expression).to_series()


def spelled(type):
    """Text in the type's own shape."""
    match type:
        case TupleOf(parts):
            return st.tuples(*(spelled(m.type) for m in parts)).map(lambda p: f"({','.join(p)})")
        case BagOf(parts):
            return st.lists(spelled(TupleOf(parts)), max_size=3).map(lambda p: f"{{{','.join(p)}}}")
        case MapOf(value):
            entry = st.tuples(st.sampled_from("abc"), spelled(value)).map("#".join)
            return st.lists(entry, max_size=3).map(lambda p: f"[{','.join(p)}]")
    return st.sampled_from(["", "1", "2.5", "é", "a#b", " ", "1,2", "(", "]"])


@pytest.mark.parametrize("type", STRUCTURES, ids=str)
@quick
@given(data=st.data())
def test_splitting_a_column_agrees_with_scanning_each_value(type, data):
    texts = data.draw(st.lists(st.none() | spelled(type) | st.text("(){}[],#1a", max_size=8)))
    split = evaluate(texts, Atom.CHARARRAY, from_text(x, type))
    scanned = to_column([parse_complex(text or "", type) for text in texts], type)[0]
    assert to_values(split, type) == to_values(scanned, type)
    assert split.dtype == form(type)


@pytest.mark.parametrize("type", [atom for atom in Atom if atom is not Atom.NULL], ids=repr)
@quick
@given(st.lists(st.none() | st.binary(max_size=6) | st.text("09-+.:eETWZxp ").map(str.encode)))
def test_any_bytes_cast_without_an_error(type, data):
    result = evaluate(data, Atom.BYTES, cast(x, Atom.BYTES, type))
    assert (result.dtype, len(result)) == (form(type), len(data))


@quick
@given(st.lists(st.floats(allow_nan=False)))
def test_printed_doubles_read_back(values):
    back = evaluate(values, Atom.DOUBLE, from_text(to_text(x, Atom.DOUBLE), Atom.DOUBLE))
    assert [struct.pack("d", v) for v in back] == [struct.pack("d", v) for v in values]


@given(st.lists(st.text()))
def test_hashes_are_those_of_java_strings(texts):
    def hash_code(text):
        units = memoryview(text.encode("utf-16-le")).cast("H")
        return reduce(lambda total, unit: (total * 31 + unit) % 2**32, units, 0)

    assert java_hashes(pl.Series(texts, dtype=pl.String)).tolist() == list(map(hash_code, texts))


@quick
@given(st.lists(decimals))
def test_bigdecimals_sort_and_group_as_numbers(values):
    assert to_values(evaluate(values, Atom.BIGDECIMAL, x.sort()), Atom.BIGDECIMAL) == sorted(values)
    assert evaluate(values, Atom.BIGDECIMAL, key(x, Atom.BIGDECIMAL)).n_unique() == len(set(values))


@quick
@given(decimals, decimals.filter(bool))
def test_bigdecimals_divide_to_the_nearest_at_pigs_scale(a, b):
    divide = operator_kernel("/", Call((Atom.BIGDECIMAL, Atom.BIGDECIMAL))).build
    result = evaluate([a, b], Atom.BIGDECIMAL, divide(x.head(1), x.tail(1)))
    (quotient,) = to_values(result, Atom.BIGDECIMAL)
    scale = max(6, len(b.as_tuple().digits) + 1 - a.as_tuple().exponent)
    exact = abs(Fraction(a) / Fraction(b)) * 10**scale
    assert abs(Fraction(quotient)) * 10**scale == math.floor(exact + Fraction(1, 2))
    assert quotient.as_tuple().exponent == -scale


def test_a_huge_bigdecimal_is_not_read():
    texts = ["1E999999999", "1E-999999999", "9" * (MOST_DIGITS + 1), "9" * MOST_DIGITS]
    read = evaluate(texts, Atom.CHARARRAY, from_text(x, Atom.BIGDECIMAL))
    assert read.is_null().to_list() == [True, True, True, False]


@given(
    st.lists(st.floats(-1e17, 1e17) | st.integers(-(10**7), 10**7).map(lambda n: n / 1000)),
    st.integers(-2, 5),
)
def test_round_to_rounds_the_printed_digits(values, places):
    build = BUILTINS["ROUND_TO"](Call((Atom.DOUBLE, Atom.INT))).build
    rounded = evaluate(values, Atom.DOUBLE, build(x, pl.lit(places)))
    assert rounded.to_list() == [float(round(Decimal(repr(v)), places)) for v in values]


@quick
@given(st.lists(st.floats(-1e9, 1e9), min_size=2), st.floats(0.1, 1e3))
def test_division_by_a_constant_rounds_once(values, divisor):
    divide = operator_kernel("/", Call((Atom.DOUBLE, Atom.DOUBLE))).build
    quotients = evaluate(values, Atom.DOUBLE, divide(x, pl.lit(divisor)))
    assert quotients.to_list() == [value / divisor for value in values]


def test_modulo_by_a_constant_needs_no_check():
    types = (Atom.INT, Atom.INT)
    assert operator_kernel("%", Call(types, {1: 4})).fails is None
    assert operator_kernel("%", Call(types, {1: 0})).fails is not None


@pytest.mark.parametrize("source", [Atom.BYTES, Atom.VARIANT], ids=repr)
def test_checked_casts_use_the_default_zone_and_fail_on_bad_digits(source):
    dated = checked_cast(source, Atom.DATETIME, {"pig.datetime.default.tz": "+08:45"})
    printed = evaluate([b"2024", b"soon"], source, to_text(dated.build(x), Atom.DATETIME))
    assert printed.to_list() == ["2024-01-01T00:00:00.000+08:45", None]
    big = checked_cast(source, Atom.BIGINTEGER, {})
    reasons = evaluate([b"12", b"1.5", b"", None], source, big.fails(big.build(x), x))
    assert reasons.to_list() == [None, "'1.5' is not a biginteger", None, None]
