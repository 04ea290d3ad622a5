"""Sketches and variance in scripts, against exact answers and against DataSketches itself."""

import random
import statistics
from bisect import bisect_left, bisect_right
from collections import Counter

import datasketches
import polars as pl
import pytest

from pigstream import PigstreamError

ALL = """
    b = FOREACH (GROUP w BY k) GENERATE {batch}, group, APPROX_COUNT_DISTINCT(w.n) AS d,
        APPROX_QUANTILE(w.x, 0.0, 0.5, 0.99, 1) AS q, FREQUENT_ITEMS(w.n, 3) AS f,
        SKETCH_ESTIMATE(SKETCH(w.n)) AS e, VAR(w.x) AS v, STDDEV_SAMP(w.x) AS s;
    STORE b INTO 'out' USING ParquetStorage();
"""
SCHEMA = "AS (t:long, k:int, n:long, x:double)"


def skewed(seed):
    """Groups of all sizes, with a few very common values of n among many rare ones."""
    rng = random.Random(seed)
    return [
        (
            rng.randrange(5) * 1000,
            key,
            int(rng.paretovariate(1)) if rng.random() < 0.3 else rng.randrange(10**6),
            1e9 + rng.expovariate(1),
        )
        for key, size in enumerate([1, 2, 40, 900, 3000, 25_000])
        for _ in range(size)
    ]


def results(work):
    return pl.read_parquet(work.folder / "out/part-*").rows()


def check(found, rows):
    distinct, quantiles, frequent, estimate, variance, deviation = found
    counts, xs = Counter(row[2] for row in rows), sorted(row[3] for row in rows)
    assert distinct == estimate == pytest.approx(len(counts), rel=0.05 * (len(counts) > 4096))
    low, median, tail, high = quantiles.values()
    assert (low, high) == (xs[0], xs[-1])
    slack = 0.006 * len(xs) * (len(xs) > 1024)
    for fraction, value in ((0.5, median), (0.99, tail)):
        rank = fraction * len(xs)
        assert bisect_left(xs, value) - slack < rank <= bisect_right(xs, value) + slack
    top = [tuple(item.values()) for item in frequent]
    exact = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:3]
    if len(counts) <= 1024:
        assert top == [(item, count, count) for item, count in exact]
    assert [item for item, *_ in top] == [item for item, _ in exact]
    for item, most, least in top:
        assert least <= counts[item] <= most <= least + len(rows) / 1024
    assert variance == pytest.approx(statistics.pvariance(xs), rel=1e-5)
    assert deviation == (pytest.approx(statistics.stdev(xs), rel=1e-5) if xs[1:] else None)


@pytest.mark.parametrize("seed", range(2))
def test_estimates_of_a_file_are_within_their_errors(work, seed):
    work.write("in", rows := skewed(seed))
    work.run(f"w = LOAD 'in' {SCHEMA};" + ALL.format(batch="0 AS zero"))
    assert len(results(work)) == 6
    for _, key, *found in results(work):
        check(found, [row for row in rows if row[1] == key])


@pytest.mark.parametrize("seed", range(2))
def test_estimates_over_a_sliding_window_are_within_their_errors(work, seed):
    work.write("in", rows := skewed(seed))
    work.run(f"""
        a = LOAD 'in' USING FileStream('time=t') {SCHEMA};
        STORE a INTO 'w' USING WindowStore();
        w = LOAD 'w,-2,0' USING WindowStore();
        {ALL.format(batch="BATCH_ID() AS batch")}
    """)
    windows = {(t // 1000 + later, key) for t, key, *_ in rows for later in range(3)}
    assert sorted(row[:2] for row in results(work)) == sorted(windows)
    for batch, key, *found in results(work):
        check(found, [r for r in rows if r[1] == key and 0 <= batch - r[0] // 1000 <= 2])


def test_null_and_empty_bags(work):
    work.write("in", [("{(4),(),(2),(4)}",), ("{()}",), ("{}",), (None,)])
    work.run("""
        a = LOAD 'in' AS (b:{(n:int)});
        b = FOREACH a GENERATE APPROX_COUNT_DISTINCT(b), APPROX_MEDIAN(b), APPROX_QUANTILE(b, 0, 1),
            FREQUENT_ITEMS(b, 1), SKETCH_BOUNDS(SKETCH(b)), ROUND(9 * VAR(b));
        STORE b INTO 'out';
    """)
    assert work.lines() == ["2\t4.0\t(2.0,4.0)\t{(4,2,2)}\t(2,2)\t8"] + ["0\t\t\t{}\t(0,0)\t"] * 3


def test_a_group_that_one_input_lacks_is_empty(work):
    work.write("x", [("a", 1), ("b", 2)])
    work.write("y", [("a", 3)])
    work.run("""
        x = LOAD 'x' AS (k, n); y = LOAD 'y' AS (k, n);
        b = FOREACH (COGROUP x BY k, y BY k) GENERATE group, COUNT(x), APPROX_COUNT_DISTINCT(y.n),
            APPROX_MEDIAN(y.n), FREQUENT_ITEMS(y.n, 2), SKETCH_ESTIMATE(SKETCH(y.n)), VAR(y.n);
        STORE b INTO 'out';
    """)
    assert sorted(work.lines()) == ["a\t1\t1\t3.0\t{(3,1,1)}\t1\t0.0", "b\t1\t0\t\t{}\t0\t"]


@pytest.mark.parametrize(
    ("type", "values", "count"),
    [
        ("boolean", ["true", "false", "true"], 2),
        ("float", ["1.5", "NaN", "NaN", "2"], 3),
        ("bigdecimal", ["1.5", "1.50", "1.5"], 2),
        ("datetime", ["2024-01-01T01:00:00+01:00", "2024-01-01T00:00:00Z", "2025-01-01"], 2),
        ("(a:int, b:int)", ["(1,23)", "(12,3)", "(1,)", "(,1)", "(1,23)"], 4),
    ],
)
def test_values_of_each_type_are_told_apart(work, type, values, count):
    work.write("in", [(value,) for value in [*values, None]])
    work.run(f"""
        a = LOAD 'in' AS (v:{type});
        b = FOREACH (GROUP a ALL) GENERATE APPROX_COUNT_DISTINCT(a.v), SIZE(FREQUENT_ITEMS(a.v, 9));
        STORE b INTO 'out';
    """)
    assert work.lines() == [f"{count}\t{count}"]


@pytest.mark.parametrize(
    ("type", "make"), [("int", int), ("double", lambda n: n / 4), ("chararray", "é{}".format)]
)
@pytest.mark.parametrize("count", [3, 500])
def test_a_sketch_is_the_one_that_datasketches_makes(work, type, make, count):
    own = datasketches.update_theta_sketch(6)
    for n in range(-1, count):
        own.update(make(n))
    own.trim()
    work.write("in", [(make(n),) for n in range(-1, count)])
    work.run(f"""
        DEFINE Small SKETCH('64');
        a = LOAD 'in' AS (v:{type});
        b = FOREACH (GROUP a ALL) GENERATE Small(a.v) AS s;
        STORE b INTO 'out' USING ParquetStorage();
    """)
    ours = datasketches.compact_theta_sketch.deserialize(results(work)[0][0])
    assert (ours.theta64, list(ours)) == (own.theta64, sorted(own))


@pytest.mark.parametrize(("scale", "error"), [(10, 0), (10_000, 0.07)])
def test_stored_sets_unite_intersect_and_subtract(work, scale, error):
    spans = {"a": range(3 * scale), "b": range(2 * scale, 4 * scale)}
    work.write("in", [(side, n % 3, n) for side, span in spans.items() for n in span])
    work.run("""
        a = LOAD 'in' AS (side:chararray, day:int, n:long);
        b = FOREACH (GROUP a BY (side, day)) GENERATE group.side AS side, SKETCH(a.n) AS s;
        STORE b INTO 'days' USING ParquetStorage();
    """)
    work.run("""
        days = LOAD 'days' USING ParquetStorage();
        SPLIT days INTO x IF side == 'a', y OTHERWISE;
        both = COGROUP x ALL, y ALL;
        sets = FOREACH both GENERATE SKETCH_UNION(x.s) AS a, SKETCH_UNION(y.s) AS b;
        sizes = FOREACH sets GENERATE SKETCH_ESTIMATE(SKETCH_UNION(a, b, null)),
            SKETCH_ESTIMATE(SKETCH_INTERSECT(a, b)), SKETCH_ESTIMATE(SKETCH_DIFFERENCE(a, b)),
            FLATTEN(SKETCH_BOUNDS(a));
        STORE sizes INTO 'out';
    """)
    *sizes, lower, upper = map(int, work.lines()[0].split("\t"))
    assert sizes == pytest.approx([4 * scale, scale, 2 * scale], rel=error)
    assert lower <= 3 * scale <= upper <= lower * (1 + error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("APPROX_QUANTILE(a.n)", "fractions from 0 to 1"),
        ("APPROX_QUANTILE(a.n, 99)", "fractions from 0 to 1"),
        ("APPROX_QUANTILE(a.n, group)", "fractions from 0 to 1"),
        ("APPROX_QUANTILE()", "cannot take"),
        ("APPROX_COUNT_DISTINCT(a)", "a bag of one field"),
        ("APPROX_COUNT_DISTINCT(a.m)", "cannot take"),
        ("FREQUENT_ITEMS(a.n, 2000)", "from 1 to 1024"),
        ("Odd(a.n)", "cannot be made with"),
        ("SKETCH_UNION(a.n)", "cannot take"),
        ("SKETCH_UNION(a.raw)", "not a sketch"),
        ("SKETCH_ESTIMATE((bytearray)group)", "cannot|not a sketch"),
    ],
)
def test_a_wrong_call_is_explained(work, call, message):
    work.write("in", [(1, "text", "[]")])
    with pytest.raises(PigstreamError, match=message):
        work.run(f"""
            DEFINE Odd SKETCH('1000');
            a = LOAD 'in' AS (n:int, raw, m:map[]);
            b = FOREACH (GROUP a BY n) GENERATE {call};
            STORE b INTO 'out';
        """)


def test_a_stream_rejects_rows_whose_sketches_are_damaged(work):
    sketch = datasketches.update_theta_sketch(5)
    for n in range(200):
        sketch.update(n)
    good, rng = sketch.compact().serialize(), random.Random(0)
    cut = [good[:length] for length in range(0, len(good), 17)]
    changed = [good[:at] + rng.randbytes(1) + good[at + 1 :] for at in range(40)]
    values = [good, *cut, *changed]
    pl.DataFrame({"s": values}).write_parquet(work.folder / "in")
    script = """
        a = LOAD 'in' USING FileStream('format=parquet') AS (s:bytearray);
        b = FOREACH a GENERATE SKETCH_BOUNDS(s), SKETCH_ESTIMATE(SKETCH_INTERSECT(s, s)),
            SKETCH_ESTIMATE(SKETCH_UNION({(s)}));
        STORE b INTO 'out';
    """
    work.run(script, name="job")
    assert len(work.rejects()) >= len(cut)
    assert len(work.lines()) == len(values) - len(work.rejects()) > 0


def test_equal_values_have_no_variance(work):
    work.write("in", [(0.1,)] * 1000)
    work.run("""
        a = LOAD 'in' AS (x:double);
        b = FOREACH (GROUP a ALL) GENERATE VAR(a.x), STDDEV(a.x), VAR_SAMP(a.x);
        STORE b INTO 'out';
    """)
    assert work.lines() == ["0.0\t0.0\t0.0"]


@pytest.mark.parametrize("seed", range(3))
def test_top_on_a_stream_breaks_ties_by_the_remaining_fields(work, seed):
    rows = [(name, 5, n) for name in "abc" for n in (1, 2)] + [("z", 9, 0), ("a", 1, 0)]
    random.Random(seed).shuffle(rows)
    work.write("in/1", rows[:4])
    work.write("in/2", rows[4:])
    work.run("""
        a = LOAD 'in' USING FileStream() AS (name:chararray, score:int, n:int);
        STORE a INTO 'w' USING WindowStore();
        w = LOAD 'w,-1,0' USING WindowStore();
        b = FOREACH (GROUP w ALL) GENERATE BATCH_ID() AS batch, TOP(4, 1, w);
        c = FILTER b BY batch == 1;
        STORE c INTO 'out';
    """)
    assert work.lines() == ["1\t{(z,9,0),(a,5,1),(a,5,2),(b,5,1)}"]


def test_the_classes_of_datasketches_pig(work):
    work.write("in", [("a", 1), ("a", 2), ("b", 2), ("b", 3)])
    work.run("""
        DEFINE ToSketch org.apache.datasketches.pig.theta.DataToSketch('32');
        DEFINE Unite org.apache.datasketches.pig.theta.Union('32');
        DEFINE Without org.apache.datasketches.pig.theta.AexcludeB();
        DEFINE Estimate org.apache.datasketches.pig.theta.Estimate();
        DEFINE Bounds org.apache.datasketches.pig.theta.ErrorBounds();
        a = LOAD 'in' AS (k:chararray, n:int);
        b = FOREACH (GROUP a BY k) GENERATE FLATTEN(ToSketch(a.n)) AS s;
        c = FOREACH (GROUP b ALL) GENERATE FLATTEN(Unite(b.s)) AS whole;
        d = FOREACH b GENERATE s, FLATTEN(Without(c.whole, s)) AS rest;
        e = FOREACH d GENERATE Estimate(s), Bounds(rest);
        STORE e INTO 'out';
    """)
    assert work.lines() == ["2.0\t(1.0,1.0,1.0)"] * 2
