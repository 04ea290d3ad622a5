"""Files written for Pig's Jython and streaming_python. tests/pig has those that Pig judges."""

import pytest

from pigstream import PigstreamError


def run(work, source, language="jython", call="my.f(word)"):
    work.write("udfs.py", source)
    work.write("in", [("é x", 3)])
    work.run(f"""
        REGISTER 'udfs.py' USING {language} AS my;
        a = LOAD 'in' AS (word, n:int);
        b = FOREACH a GENERATE {call};
        STORE b INTO 'out';
    """)
    return work.lines()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x):\n    print x", "(?s)udfs.py, line 2: Missing parentheses.*Python 3"),
        ("try: pass\nexcept OSError, e: pass", "(?s)udfs.py, line 2: .*Python 3"),
        ("\nfrom java.util import Date", r"(?s)line 2\).*cannot import Java classes"),
        ("import org.apache.pig.data.DataType", "cannot import Java classes"),
        ("def f(x):\n    import urllib2", r"line 2\).*urllib.request for urllib2"),
        ("@outputSchema\ndef f(x): pass", "@outputSchema needs a schema"),
        ("@outputSchema('n:itn')\ndef f(x): pass", "the @outputSchema of my.f, 'n:itn', is wrong"),
        ("@outputSchemaFunction('g')\ndef f(x): pass", "udfs.py has no g"),
        ("@outputSchema('n:int')\ndef f(x): return 'abc'", "returned 'abc', which is not int"),
        ("@outputSchema('t:(n:int)')\ndef f(x): return 1, 2", r"returned \(1, 2\), which is not"),
    ],
)
def test_an_error_names_its_place_and_cause(work, source, message):
    with pytest.raises(PigstreamError, match=message):
        run(work, source)


@pytest.mark.parametrize(
    ("body", "hint"), [("xrange(1)", "range for xrange"), ("{}.iteritems()", "items for iteritems")]
)
def test_plain_python_has_no_python_2_names(work, body, hint):
    with pytest.raises(PigstreamError, match=f"Python 3, which has {hint}"):
        run(work, f"def f(x): return {body}", "python")


def test_streaming_python(work):
    source = """
        from pig_util import outputSchema, udf_logging

        udf_logging.set_log_level_debug()

        @outputSchema("words:{(word:chararray, size:float)}")
        def f(raw):
            return [(w, 0.1 + 0.2) for w in unicode(raw, "utf-8").split(" ")] + [(str(raw),)]
    """
    assert run(work, source, "streaming_python") == ["{(é,0.3),(x,0.3),(é x,)}"]


def test_a_schema_function_may_return_text(work):
    source = """
        @outputSchemaFunction("schema")
        def f(n): return n, n

        @schemaFunction("schema")
        def schema(input):
            return f"pair:({input.getField(0)}, real:double)"
    """
    assert run(work, source, call="FLATTEN(my.f(n))") == ["3\t3.0"]
