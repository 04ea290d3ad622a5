"""Polars and the row-at-a-time engine must agree. The cases in tests/pig hold both to Pig."""

from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pigstream.functions import regex
from pigstream.functions.builtins import BUILTINS
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.regex import translate
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.functions import Call
from pigstream.model.types import Atom

ATOMS = [
    r"a",
    r"b",
    r",",
    r".",
    r"é",
    r"\w",
    r"\W",
    r"\s",
    r"\d",
    r"\.",
    r"[ab]",
    r"[^a]",
    r"[a-c&&[^b]]",
    r"\p{L}",
    r"(?i:B)",
    r"\Q.\E",
]
repeats = st.sampled_from(["", "", "*", "+", "?", "+?", "{2}", "{1,2}"])
atoms = st.tuples(st.sampled_from(ATOMS), repeats).map("".join)
anchors = st.sampled_from(["^", "$", r"\b", "(?m:^)", "(?m:$)"])
runs = st.lists(atoms | atoms | anchors, min_size=1, max_size=3).map("".join)
patterns = st.one_of(
    runs,
    st.sampled_from(ATOMS),
    st.builds("({})".format, runs),
    st.builds("({}|{}){}".format, runs, runs, runs),
    st.builds("{}({})?".format, runs, runs),
)
texts = st.lists(st.none() | st.text("ab,B .é1\n\r", max_size=7), min_size=8, max_size=8)
CALLS = [
    ("REGEX_EXTRACT", 0),
    ("REGEX_EXTRACT", 1),
    ("REGEX_EXTRACT_ALL",),
    ("REGEX_SEARCH",),
    ("REPLACE", ""),
    ("REPLACE", r"<$0\$>"),
    ("REPLACE", "$1"),
    ("STRSPLIT",),
    ("STRSPLIT", 1),
    ("STRSPLIT", 3),
    ("STRSPLITTOBAG", -1),
]


def results(name, column, arguments, *, constant):
    types = (Atom.CHARARRAY, *(Atom.INT if type(a) is int else Atom.CHARARRAY for a in arguments))
    kernel = BUILTINS[name](Call(types, dict(enumerate(arguments, 1)) if constant else {}))
    frame = pl.DataFrame({"text": column}, {"text": pl.String})
    value = kernel.build(pl.col("text"), *map(pl.lit, arguments))
    return to_values(frame.with_columns(value=value)["value"], kernel.type)


@pytest.mark.parametrize("call", CALLS, ids=str)
@settings(max_examples=40)
@given(pattern=patterns, column=texts)
def test_both_engines_agree(call, pattern, column):
    name, arguments = call[0], (pattern, *call[1:])
    fast = results(name, column, arguments, constant=True)
    assert fast == results(name, column, arguments, constant=False)


@settings(max_examples=300)
@given(st.text(r"ab\[]^$(){}?*+|&-.,12<>=!:ipxQ", max_size=10))
def test_any_text_is_run_or_refused(source):
    with suppress(ScriptError):
        found = translate(source).check().match("ab,1")
        assert found is None or found[0] in "ab,1"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("(a", "never closed"),
        ("[a", "never closed"),
        ("a)", "closes nothing"),
        ("*a", "repeats nothing"),
        (r"\y", "not an escape"),
        ("(" * 51 + ")" * 51, "50 deep"),
        ("(a{1000}){1000}", "100,000 characters"),
    ],
)
def test_a_wrong_pattern_says_why(source, reason):
    with pytest.raises(ScriptError, match=reason):
        translate(source)


def test_a_match_that_never_ends_fails_its_row(work, monkeypatch):
    monkeypatch.setattr(regex, "SECONDS_FOR_A_MATCH", 0.05)
    work.write("in.tsv", [["a" * 80 + "!"]])
    with pytest.raises(JobError, match="the pattern took over"):
        work.run(r"""
            texts = LOAD 'in.tsv' AS (s:chararray);
            found = FILTER texts BY s MATCHES '(a|aa)+\\1';
            STORE found INTO 'out';
        """)
