"""Built-ins against plain Python, on values that the cases in tests/pig do not reach."""

import math
from collections import Counter
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream.functions.builtins import BUILTINS
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.to_python import to_values
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Call
from pigstream.model.types import Atom, BagOf, Member

TEXT = Atom.CHARARRAY
BAG = BagOf((Member("n", Atom.INT), Member("s", TEXT)))
rows = st.tuples(st.none() | st.integers(0, 3), st.none() | st.sampled_from("ab"))
bags = st.lists(rows, max_size=6)
few = settings(max_examples=30)


def call(name, types, values, constants=None, options=()):
    """A result for each row of arguments."""
    kernel = BUILTINS[name](Call(types, constants or {}, (None,) * len(types), options))
    pairs = enumerate(kernel.parameters)
    frame = pl.DataFrame({str(i): to_column([v[i] for v in values], t)[0] for i, t in pairs})
    return to_values(frame.select(kernel.build(*map(pl.col, frame.columns)))[:, 0], kernel.type)


def units(text):
    """A character for each UTF-16 unit."""
    return "".join(map(chr, memoryview(text.encode("utf-16-le")).cast("H")))


@few
@given(st.lists(st.tuples(st.text("aé😀\u0301"), st.text("aé😀", max_size=2)), min_size=1))
def test_positions_count_utf16_units(pairs):
    assert call("INDEXOF", (TEXT, TEXT), pairs) == [units(a).find(units(b)) for a, b in pairs]
    found = call("LAST_INDEX_OF", (TEXT, TEXT), pairs)
    assert found == [units(a).rfind(units(b)) for a, b in pairs]


@few
@given(
    st.sampled_from(["%.2f %d", "%08.1f|%-6d|", "%9.0f %05d", "%f %s", "%.9f %4s"]),
    st.lists(
        st.tuples(
            st.floats() | st.integers(-9999, 9999).map(lambda n: n / 1000), st.integers(-99, 99)
        ),
        min_size=1,
    ),
)
def test_a_constant_format_fills_as_any_other(format, pairs):
    types, values = (TEXT, Atom.DOUBLE, Atom.INT), [(format, *pair) for pair in pairs]
    assert call("SPRINTF", types, values, {0: format}) == call("SPRINTF", types, values)


@few
@given(st.lists(st.tuples(bags, bags), min_size=1, max_size=4))
def test_set_functions(pairs):
    for name, operation in {
        "DIFF": set.symmetric_difference,
        "SUBTRACT": set.difference,
        "datafu.pig.sets.SetUnion": set.union,
        "datafu.pig.sets.SetIntersect": set.intersection,
    }.items():
        found = call(name, (BAG, BAG), pairs)
        assert list(map(Counter, found)) == [Counter(operation(set(a), b)) for a, b in pairs]


@few
@given(st.lists(st.tuples(st.integers(0, 4), st.just(0), bags), min_size=1, max_size=4))
def test_top_breaks_ties_by_the_remaining_fields(values):
    def rank(row):
        return 1 if row[0] is None else -row[0], row[1] or ""

    found = call("TOP", (Atom.INT, Atom.INT, BAG), values, {1: 0})
    assert found == [sorted(bag, key=rank)[:count] for count, _, bag in values]


@few
@given(st.lists(st.tuples(bags), min_size=1, max_size=4))
def test_pairs_stay_within_their_bag(values):
    found = call("datafu.pig.bags.UnorderedPairs", (BAG,), values)
    assert found == [list(combinations(bag, 2)) for (bag,) in values]


@few
@given(st.lists(st.tuples(bags, st.floats(0, 1)), min_size=1, max_size=4))
def test_a_simple_sample_has_its_exact_size(values):
    samples = call("datafu.pig.sampling.SimpleRandomSample", (BAG, Atom.DOUBLE), values)
    for sample, (bag, share) in zip(samples, values, strict=True):
        assert len(sample) == math.ceil(len(bag) * share)
        assert Counter(sample) <= Counter(bag)


@pytest.mark.parametrize("name", ["DIFF", "datafu.pig.bags.BagConcat"])
def test_a_column_of_only_null_bags_gives_nulls(name):
    kernel = BUILTINS[name](Call((BAG, BAG)))
    frame = to_column([[(1, "a")], None], BAG)[0].to_frame("a")
    frame = frame.with_columns(b=pl.lit(None, frame["a"].dtype))
    assert frame.select(kernel.build(pl.col("a"), pl.col("b")))[:, 0].to_list() == [None, None]


def test_each_bag_is_sampled_afresh():
    bag = [(n, "a") for n in range(50)]
    samples = call("datafu.pig.sampling.ReservoirSample", (BAG,), [(bag,)] * 20, options=("2",))
    assert len(set(map(frozenset, samples))) > 5


def test_wilson_ends_are_where_the_score_test_turns():
    types = (Atom.INT, Atom.INT)
    (ends,) = call("datafu.pig.stats.WilsonBinConf", types, [(30, 100)], options=("0.05",))
    scores = [(0.3 - end) / math.sqrt(end * (1 - end) / 100) for end in ends]
    assert scores == pytest.approx([1.959964, -1.959964])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("InvokeForInt(s)", "runs no Java"),
        ("TOP(1, 5, b)", r"cannot find \$5"),
        ("TOP(1, n, b)", "as a constant"),
        ("KEYSET(b)", "it takes a map"),
        ("PluckTuple(*)", "needs a prefix"),
        ("datafu.pig.stats.Quantile(b.n)", "give it arguments in a DEFINE"),
        (f"CubeDimensions({'s, ' * 10}s)", "may have 10 dimensions"),
    ],
)
def test_a_wrong_call_says_why(work, expression, message):
    work.write("in.tsv", "")
    with pytest.raises(ScriptError, match=message):
        work.run(f"""
            rows = LOAD 'in.tsv' AS (s:chararray, n:int, b:{{(n:int)}});
            made = FOREACH rows GENERATE {expression};
            DUMP made;
        """)
