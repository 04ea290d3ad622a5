"""Every aggregate gives one result, however its rows are split and its running values merged."""

import io
import math
from decimal import Decimal

import datasketches
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pigstream.api import compile_script
from pigstream.functions.builtins import BUILTINS
from pigstream.functions.casts import big
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Call
from pigstream.model.types import Atom, BagOf, Member, form
from pigstream.plan.nodes import Group


def theta(values):
    sketch = datasketches.update_theta_sketch()
    for value in values:
        sketch.update(value)
    return sketch.compact().serialize()


VALUES = {
    Atom.LONG: [0, 1, -7, 3, 2**40],
    Atom.DOUBLE: [0.5, -2.25, 8.0, 0.0, 0.5, 3.0, 1.0, math.inf, math.nan],
    Atom.CHARARRAY: ["", "a", "b", "é"],
    Atom.BYTES: [b"1", b"2.5", b"x", theta([]), theta([1, 2]), theta(range(9000))],
    Atom.BIGDECIMAL: [Decimal(text) for text in ("1.5", "1.50", "-3", "1E+3", "0.001")],
    Atom.DATETIME: [{"instant": t, "offset": o, "zone": None} for t in (0, 9) for o in (0, 60_000)],
}


def column_of(values, type):
    return big.column_of(values) if type is Atom.BIGDECIMAL else pl.Series(values, dtype=form(type))


def aggregates():
    """With the type that each is given. Names that share their measures appear once."""
    found = {}
    for name, choose in BUILTINS.items():
        for type in VALUES:
            bag = BagOf((Member("v", type),))
            for call in (
                Call((bag,), names=("b",)),
                Call((bag, Atom.INT), {1: 2}, ("b", None)),
                Call((bag, Atom.DOUBLE), {1: 0.5}, ("b", None)),
            ):
                try:
                    chosen = choose(call)
                except ScriptError:
                    continue
                for each in [chosen, chosen.fails] if isinstance(chosen, Aggregate) else []:
                    if each and (taken := each.parameter or type) in VALUES:
                        case = pytest.param(each, taken, id=f"{name}-{each.name}-{taken}")
                        found.setdefault((each.measures, taken), case)
    return list(found.values())


def merged(aggregate, frame):
    merges = {str(i): m.merge(pl.col(str(i))) for i, m in enumerate(aggregate.measures)}
    return frame.lazy().group_by("key").agg(**merges).collect()


def lifted(aggregate, frame):
    lifts = {str(i): m.lift(pl.col("v")) for i, m in enumerate(aggregate.measures)}
    return frame.select("key", **lifts)


def finished(aggregate, frame):
    value = aggregate.finish(*(pl.col(str(i)) for i in range(len(aggregate.measures))))
    column = frame.sort("key").with_columns(result=value)["result"]
    assert column.dtype == form(aggregate.type)
    return column.to_list()


def stored(frame):
    return pl.read_ipc(io.BytesIO(frame.write_ipc(None).getvalue()))


def check(aggregate, type, rows, random):
    keys, values = zip(*rows, strict=True)
    frame = pl.DataFrame({"key": keys, "v": column_of(list(values), type)})
    whole = merged(aggregate, lifted(aggregate, frame))
    expected = finished(aggregate, whole)
    if aggregate.type is Atom.DOUBLE:
        expected = [x and pytest.approx(x, rel=1e-12, nan_ok=True) for x in expected]

    nulls = whole.drop("key").clear(len(whole)).insert_column(0, whole["key"])
    panes = frame.with_columns(pane=pl.Series([random.randrange(3) for _ in rows]))
    parts = [merged(aggregate, lifted(aggregate, pane)) for pane in panes.partition_by("pane")]
    parts += [nulls, merged(aggregate, nulls)]
    while len(parts) > 1:
        random.shuffle(parts)
        parts.append(stored(merged(aggregate, pl.concat([parts.pop(), parts.pop()]))))
    assert same(finished(aggregate, parts[0]), expected)

    bags = frame.group_by("key").agg("v").sort("key")
    measures = (pl.col("v").list.agg(m.merge(m.lift(pl.element()))) for m in aggregate.measures)
    assert same(bags.select(aggregate.finish(*measures)).to_series().to_list(), expected)
    assert finished(aggregate, merged(aggregate, lifted(aggregate, frame.clear()))) == []


def same(found, expected):
    return found == expected or repr(found) == repr(expected)  # NaN is not equal to itself


def rows_of(type):
    row = st.tuples(st.integers(0, 7), st.sampled_from([None, *VALUES[type]]))
    return st.lists(row, min_size=12, max_size=40).map(lambda rows: [*rows, (8, None)])


@pytest.mark.parametrize(("aggregate", "type"), aggregates())
@settings(max_examples=5, phases=[Phase.generate])
@given(st.data(), st.randoms(use_true_random=True))
def test_any_split_and_order_of_merges_gives_the_same(aggregate, type, data, random):
    check(aggregate, type, data.draw(rows_of(type)), random)


@pytest.fixture
def algebraic(work):
    work.write(
        "udfs.py",
        """
        @algebraic("total:long, rows:int")
        @outputSchema("text:chararray")
        class Total:
            def initial(self, bag):
                if (3,) in bag:
                    raise ValueError("three")
                return sum(n for (n,) in bag), len(bag)

            def merge(self, partials):
                print("merging", len(partials))
                return tuple(map(sum, zip(*partials)))

            def final(self, partial):
                return str(partial)
        """,
    )
    script = """
        REGISTER 'udfs.py' USING python;
        a = LOAD 'in' AS (k, n:long);
        b = FOREACH (GROUP a BY k) GENERATE Total(a.n);
        DUMP b;
    """
    (group,) = compile_script(work.write("job.pig", script)).topology.plan.all(Group)
    return group.folds[0].aggregate


@settings(max_examples=10, phases=[Phase.generate])
@given(rows_of(Atom.LONG), st.randoms(use_true_random=True))
def test_an_algebraic_udf_merges_in_any_order(algebraic, rows, random):
    check(algebraic, Atom.LONG, rows, random)


def test_an_algebraic_udf_merges_only_groups_with_several_partials(algebraic, capsys):
    partials = merged(algebraic, lifted(algebraic, pl.DataFrame({"key": [1, 2], "v": [5, 6]})))
    both = merged(algebraic, pl.concat([partials, partials.filter(key=2)]))
    assert [row["0"] for row in finished(algebraic, both)] == ["(5, 1)", "(12, 2)"]
    assert "".join(capsys.readouterr()).split() == ["merging", "2"]


@pytest.mark.parametrize("type", ["float", "double"])
def test_min_and_max_order_zeros_and_nan_as_java_does(work, type):
    bags = ["{(0.0),(-0.0)}", "{(-0.0),(0.0)}", "{(1),(NaN),(-1)}", "{(-2.5),(),(-1)}", "{()}"]
    work.write("in", [(bag,) for bag in bags])
    work.run(f"""
        a = LOAD 'in' AS (b:{{(x:{type})}});
        b = FOREACH a GENERATE MIN(b), MAX(b);
        STORE b INTO 'out';
    """)
    assert work.lines() == ["-0.0\t0.0", "-0.0\t0.0", "NaN\tNaN", "-2.5\t-1.0", "\t"]
