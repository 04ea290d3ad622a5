"""How a UDF is called: a row at a time, vectorised, once for each argument, or in stages."""

import contextlib
import math
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream import PigstreamError
from pigstream.api import compile_script
from pigstream.plan.nodes import Group
from tests.support.workspace import Workspace

START = "REGISTER 'udfs.py' USING python;"


def run(work, udfs, rows, call, schema="n:int", loader="PigStorage", **options):
    work.write("udfs.py", udfs)
    work.write("in", rows)
    work.run(
        f"""{START} a = LOAD 'in' USING {loader}() AS ({schema});
        b = FOREACH a GENERATE {call}; STORE b INTO 'out';""",
        **options,
    )
    return work.lines()


def numbers(*values):
    return [(value,) for value in values]


@pytest.mark.parametrize(
    "body", ["return 6 // n", "return next(iter([6 // n] if n else []))", "yield 6 // n"]
)
def test_a_row_that_raises_is_rejected_and_the_next_are_called(work, body):
    lines = run(
        work, f"def f(n): {body}", numbers(1, 0, 0, 3), "f(n)", "n:int", "FileStream", name="job"
    )
    assert [line.strip("{()}") for line in lines] == ["6", "2"]
    assert [row["data"] for row in work.rejects()] == [b"(0)", b"(0)"]


@pytest.mark.parametrize(("decorator", "most"), [("", 1), ("@pure", 1), ("@vectorised", 17)])
def test_a_batch_run_stops_calling_at_the_first_bad_row(work, capsys, decorator, most):
    with pytest.raises(PigstreamError, match=r"ZeroDivisionError.*had '\(0\)'"):
        run(work, f"{decorator}\ndef f(n): print('called'); 1 / 0", numbers(*range(50_000)), "f(n)")
    assert 1 <= capsys.readouterr().err.count("called") <= most


def test_what_a_udf_prints_stays_out_of_dump(work):
    work.write("udfs.py", "print('loaded')\ndef f(n):\n    print('called')\n    return n")
    work.write("in", numbers(1))
    work.write("job.pig", f"{START} a = LOAD 'in'; b = FOREACH a GENERATE f(1); DUMP b;")
    done = work.command("run", "job.pig")
    assert done.stdout == "(1)\n"
    assert "loaded" in done.stderr and "called" in done.stderr


def test_a_wrong_number_of_arguments_is_found_by_check(work):
    with pytest.raises(PigstreamError, match=r"cannot call f\(a, b\): missing"):
        run(work, "def f(a, b): pass", [], "f(n)")


# Vectorised


@pytest.mark.parametrize(
    ("schema", "body", "lines"),
    [
        ("n:int", "n * 2", ["2", "", "6"]),
        ("n:double", "n * 2", ["2.0", "", "6.0"]),
        ("n:chararray", "n", ["1", "", "3"]),
        ("n:long", "n.fill_null(0).to_numpy() + 1", ["2", "1", "4"]),
        ("b:{(n:int)}", "[[value] for value in n]", ["{(1)}", "{()}", "{(3)}"]),
        ("n:bytearray", "n > 1", ["false", "", "true"]),
    ],
)
def test_a_vectorised_udf(work, schema, body, lines):
    udfs = f"@vectorised\n@outputSchema({schema!r})\ndef f(n): return {body}"
    assert run(work, udfs, numbers(1, None, 3), "f(n)") == lines


def test_a_vectorised_udf_sees_datetimes_as_polars_has_them(work):
    udfs = "@vectorised\n@outputSchema('t:datetime')\ndef f(t): return t.dt.truncate('1d')"
    lines = run(work, udfs, numbers("2020-01-02T03:04:05Z"), "f(t)", "t:datetime")
    assert lines == ["2020-01-02T00:00:00.000Z"]


def test_a_vectorised_udf_that_raises_loses_only_the_bad_rows(work):
    udfs = "@vectorised\n@outputSchema('n:int')\ndef f(text): return text.cast(int)"
    rows = numbers(*("bad" if n % 37 == 5 else n for n in range(200)))
    lines = run(work, udfs, rows, "f(s)", "s:chararray", "FileStream", name="job")
    assert lines == [str(n) for (n,) in rows if n != "bad"]
    assert [row["data"] for row in work.rejects()] == [b"(bad)"] * 6


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("n.head(1)", "returned 1 values for 2 rows"),
        ("n.sum()", "returned a int"),
        ("n.cast(int) * 2**40", "which is not int"),
        ("n.absent()", "f raised AttributeError"),
    ],
)
def test_a_wrong_vectorised_result_fails(work, body, message):
    with pytest.raises(PigstreamError, match=message):
        run(
            work,
            f"@vectorised\n@outputSchema('n:int')\ndef f(n): return {body}",
            numbers(1, 2),
            "f(n)",
        )


# Pure

COUNTING = """
    from itertools import count
    calls = count()

    @pure
    def f(*values):
        return next(calls)
"""


@pytest.mark.parametrize(
    ("schema", "values", "lines"),
    [
        ("n:int", [5, None, 5, 7, None], "01021"),
        ("n:double", ["0.0", "-0.0", "NaN", "0.0", "NaN"], "01202"),
        ("n:{(m:int)}", ["{(1)}", "{}", None, "{(1)}"], "0120"),
        ("n:int", [], ""),
    ],
)
def test_a_pure_udf_is_called_once_for_each_argument(work, schema, values, lines):
    assert run(work, COUNTING, numbers(*values), "f(n, 'same')", schema) == list(lines)


def test_a_pure_udf_is_called_only_where_its_condition_holds(work):
    lines = run(work, COUNTING, numbers(1, 2, 1, 3, 2), "(n > 1 ? (int)f(n) : -1)")
    assert lines == ["-1", "0", "-1", "1", "0"]


# Set-up

SET_UP = """
    from pig_util import setup

    def note(word):
        with open("notes", "a") as file:
            file.write(word + " ")

    @setup
    def of_the_file():
        note("file")

    class Add:
        def __init__(self, amount="1"):
            self.text = amount

        @setup
        def parse(self):
            note("object")
            self.amount = int(self.text)

        def __call__(self, n):
            return n + self.amount
"""


def test_set_up_runs_once_before_the_first_call_and_never_at_check(work):
    assert run(work, SET_UP, numbers(1, 2), "Add(n), Add(n * 10)") == ["2\t11", "3\t21"]
    assert (work.folder / "notes").read_text() == "file object "
    compile_script("job.pig")
    assert (work.folder / "notes").read_text() == "file object "


def test_set_up_that_raises_stops_a_stream(work):
    udfs = "@setup\ndef start(): 1 / 0\ndef f(n): return n"
    with pytest.raises(PigstreamError, match=r"start failed: ZeroDivisionError.*line 2"):
        run(work, udfs, numbers(1), "f(n)", loader="FileStream")


# Algebraic

ALGEBRAIC = """
    import math

    @algebraic
    @outputSchema("gcd:long")
    def gcd(bag):
        return math.gcd(*(n for (n,) in bag))

    @algebraic("low:int, high:int")
    @outputSchema("spread:long")
    class Spread:
        def initial(self, bag):
            if (13,) in bag:
                raise ValueError("unlucky")
            return (min(bag)[-1], max(bag)[-1]) if bag else None

        def merge(self, partials):
            return min(low for low, _ in partials), max(high for _, high in partials)

        def final(self, partial):
            return partial and partial[1] - partial[0]
"""


def test_an_algebraic_udf_takes_real_bags(work):
    bags = numbers("{(4),(),(6)}", "{}", None, "{(5)}")
    lines = run(work, ALGEBRAIC, bags, "gcd(b), Spread(b)", "b:{(n:int)}")
    assert lines == ["2\t2", "0\t", "\t", "5\t0"]


def test_an_algebraic_udf_takes_a_bag_of_several_fields(work):
    assert run(work, ALGEBRAIC, numbers("{(1,4),(2,9)}"), "Spread(b)", "b:{(k:int, n:int)}") == [
        "5"
    ]


def test_an_algebraic_udf_builds_no_bag_and_sees_only_its_own_input(work):
    work.write("udfs.py", ALGEBRAIC)
    work.write("x", [("a", 4), ("a", 6)])
    work.write("y", [("a", 9), ("b", 3)])
    work.run(f"""{START}
        x = LOAD 'x' AS (k, n:int); y = LOAD 'y' AS (k, n:int);
        b = FOREACH (COGROUP x BY k, y BY k) GENERATE group, gcd(x.n), Spread(y.n);
        STORE b INTO 'out';
    """)
    assert sorted(work.lines()) == ["a\t2\t0", "b\t0\t0"]
    (group,) = compile_script("job.pig").topology.plan.all(Group)
    assert len(group.folds) == 2 and not group.bags


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from("ab"), st.integers(0, 30)), min_size=1)
)
def test_partial_results_merge_across_the_batches_of_a_window(rows):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        work = Workspace(Path(folder))
        work.write("udfs.py", ALGEBRAIC)
        work.write("in", [(second * 1000, key, n) for second, key, n in rows])
        script = f"""{START}
            a = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray, n:int);
            STORE a INTO 'w' USING WindowStore();
            w = LOAD 'w,-1,0' USING WindowStore();
            b = FOREACH (GROUP w BY k) GENERATE BATCH_ID(), group, gcd(w.n), Spread(w.n);
            STORE b INTO 'out';
        """
        work.run(script, name="job")
        windows = defaultdict(list)
        for second, key, n in rows:
            windows[second, key].append(n)
            windows[second + 1, key].append(n)
        assert sorted(work.lines()) == sorted(
            f"{batch}\t{key}\t{math.gcd(*ns)}\t{max(ns) - min(ns)}"
            for (batch, key), ns in windows.items()
            if 13 not in ns
        )
        assert len(work.rejects()) == sum(13 in ns for ns in windows.values())


def test_an_algebraic_udf_that_raises_fails_a_batch_run(work):
    with pytest.raises(PigstreamError, match=r"Spread raised ValueError: unlucky \(udfs.py, line"):
        run(work, ALGEBRAIC, numbers("{(13)}"), "Spread(b)", "b:{(n:int)}")
