"""A script's error names its place and says what to do. `^` marks the place in each script."""

import pytest

from pigstream.api import compile_script
from pigstream.model.errors import ScriptError

START = """\
Ngrams = LOAD 'topic' USING KafkaLoader() AS (word:chararray, n:int);
STORE Ngrams INTO 'seen' USING WindowStore();
"""

ERRORS = [
    ("STORE ^Ngram INTO 'x';", "unknown alias Ngram", "did you mean Ngrams?"),
    ('a = LOAD ^"sentences";', "double quotes", "use single quotes: 'sentences'"),
    ("a = LOAD ^\u201csentences\u201d;", "curly quotes", "use single quotes: 'sentences'"),
    ("a = LOAD ^'open;", "never closed", "single quote"),
    ("a = ^LAOD 'x';", "unexpected LAOD", "did you mean LOAD?"),
    ("^STROE Ngrams INTO 'x';", "unexpected STROE", "did you mean STORE?"),
    ("a = FOREACH Ngrams ^GENRATE n;", "unexpected GENRATE", "did you mean GENERATE?"),
    ("a = DISTINCT Ngrams^\nb = DISTINCT a;", "does not end", "semicolon"),
    ("a = FILTER Ngrams BY n ^= 1;", "unexpected =", "=="),
    ("a = FILTER Ngrams BY n > 1 ^&& n < 3;", "unexpected &&", "AND"),
    ("a = LOAD 'x' AS (s:^string);", "unknown type string", "did you mean chararray?"),
    ("a = FILTER Ngrams BY word MATCHES '^\\d';", "not an escape", "\\\\d"),
    ("a = LOAD '^$input';", "$input has no value", "-p input=VALUE"),
    ("a = FOREACH Ngrams GENERATE ^wrod;", "Ngrams has no field wrod", "did you mean word?"),
    ("a = FOREACH Ngrams GENERATE ^$2;", "no field $2", "its last field is $1"),
    ("a = FOREACH Ngrams GENERATE ^TOKENISE(word);", "unknown function", "did you mean TOKENIZE?"),
    ("a = FOREACH Ngrams GENERATE ^TOKENIZE(n);", "cannot take (int)", "it takes (chararray)"),
    ("a = FOREACH Ngrams GENERATE ^COUNT(n);", "cannot take (int)", "a bag"),
    ("a = FOREACH (GROUP Ngrams ALL) GENERATE ^SUM(Ngrams);", "one field", "SUM(bag.n)"),
    ("a = FOREACH Ngrams GENERATE word ^+ word;", "+ cannot take", "CONCAT"),
    ("a = FILTER Ngrams BY word ^> 1;", "cannot compare chararray with int", "cast"),
    ("a = JOIN Ngrams BY n, ^Ngrams BY n;", "appears twice", "FOREACH Ngrams GENERATE *"),
    (
        "b = Ngrams; j = JOIN b BY n, Ngrams BY n; a = FOREACH j GENERATE ^b.word;",
        "needs b to have one row",
        "write b::word",
    ),
    ("a = LOAD 't' USING ^KafkaLodaer();", "unknown load function", "did you mean KafkaLoader?"),
    ("a = LOAD 't' USING ^KafkaLoader('fromat=json');", "unknown option 'fromat'", "format="),
    ("a = LOAD 't' USING ^KafkaLoader('format=jsn');", "cannot be 'jsn'", "did you mean json?"),
    ("a = LOAD 't' USING ^KafkaLoader('format=json');", "by name", "AS ("),
    ("a = LOAD 't' USING ^KafkaLoader('time=tz') AS (ts);", "not a field", "ts"),
    ("STORE Ngrams INTO 't' USING ^KafkaStorage('key=wrod');", "not a field", "did you mean word?"),
    ("^SET batch.interval '10';", "not a duration", "10s"),
    ("^SET batch.intervall '10s';", "unknown setting", "did you mean batch.interval?"),
    ("SET batch.interval '1s'; a = LOAD 't' USING ^KafkaEmitter('60');", "1m here", "one interval"),
    ("a = LOAD ^'sen,-6,-1' USING WindowStore();", "nothing stores", "did you mean seen?"),
    ("a = LOAD ^'seen' USING WindowStore();", "not a range", "'seen,-6,-1'"),
    ("a = LOAD ^'seen,-1,-6' USING WindowStore();", "holds no batch", "older end comes first"),
    ("a = LOAD ^'seen,6,0' USING WindowStore();", "in the future", "-6"),
    ("a = LOAD ^'seen,-1500ms,0' USING WindowStore();", "not a multiple", "-2s"),
    ("a = LOAD 'seen,-1,0' USING ^WindowHbaseStore();", "stored with WindowStore", "same function"),
    (
        "a = LOAD ^'w,-3,0' USING WindowStore() AS (n:int); STORE a INTO 'w' USING WindowStore();",
        "cannot feed",
        "'w,-3,-1'",
    ),
    (
        "a = LOAD ^'w,-3,-1' USING WindowStore(); STORE a INTO 'w' USING WindowStore();",
        "schema is unknown",
        "give every field a type",
    ),
    ("^REGISTER 'absent.py' USING python AS f;", "no file absent.py", "folder"),
]


@pytest.mark.parametrize(("marked", "message", "hint"), ERRORS)
def test_error(work, marked, message, hint):
    script = work.write("job.pig", START + marked.replace("^", "", 1))
    with pytest.raises(ScriptError) as raised:
        compile_script(script)
    error = raised.value
    assert message in error.message
    assert hint in error.hint
    assert (error.place.line, error.place.column) == (3, marked.index("^") + 1)
    assert error.place.text == marked.replace("^", "", 1).split("\n")[0]


def test_nesting_past_the_limit_is_refused(work):
    script = f"{START}a = FOREACH Ngrams GENERATE {'(' * 5000}n{')' * 5000};"
    with pytest.raises(ScriptError, match="deeper than the limit"):
        compile_script(work.write("job.pig", script))


def test_long_scripts_and_long_conditions_run(work):
    work.write("in", [[1], [700]])
    steps = "a = FOREACH a GENERATE n + 1 + n - n AS n;\n" * 500
    listed = ", ".join(map(str, range(1000)))
    arms = " ".join(f"WHEN {n} THEN {-n}" for n in range(300, 600))
    work.run(f"""
        a = LOAD 'in' AS (n:int); {steps}
        a = FOREACH (FILTER a BY n IN ({listed})) GENERATE (CASE n {arms} END){" % 1000" * 100};
        STORE a INTO 'out';
    """)
    assert work.lines() == ["-501"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x):\n    print x\n", "udfs.py, line 2: Missing parentheses"),
        ("\nimport absent\n", "No module named 'absent' (udfs.py, line 2)"),
        ("@outputSchema('n:integer')\ndef f(x): pass\n", "unknown type integer"),
    ],
)
def test_a_broken_udf_file_is_named(work, source, message):
    work.write("udfs.py", source)
    script = f"{START}REGISTER 'udfs.py' USING python; a = FOREACH Ngrams GENERATE f(n);"
    with pytest.raises(ScriptError) as raised:
        compile_script(work.write("job.pig", script))
    assert message in raised.value.message
