import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pigstream.api import compile_script
from pigstream.language.macros import expand
from pigstream.language.parameters import substitute
from pigstream.language.script import Script
from pigstream.model.errors import ScriptError

LOAD = "a = LOAD 'in' AS (k:chararray, n:int);\n"
KEEP = "DEFINE keep(r) RETURNS o { $o = FILTER $r BY n > 0; };\n"


def expanded(text):
    return " ".join(expand(substitute("s.pig", text, {})).text.replace(";", " ").split())


def test_an_inner_macros_aliases_are_renamed_again_by_the_outer_one():
    text = """
        DEFINE i(r /* a relation */) -- and no more
        RETURNS o { t = DISTINCT $r; $o = t; }
        DEFINE m(r) RETURNS o { u = i($r); $o = FOREACH u GENERATE x.u, 'u}'; }
        b = m(a);
    """
    assert expanded(text) == (
        "macro_m_macro_i_t_0_0 = DISTINCT a macro_m_u_0 = macro_m_macro_i_t_0_0 "
        "b = FOREACH macro_m_u_0 GENERATE x.u, 'u}'"
    )


def test_an_error_in_an_imported_macro_names_its_line_and_its_call(work):
    work.write("lib/m.pig", "DEFINE m(r, f) RETURNS o {\n  t = $r;\n  $o = FILTER t BY $f > nn;\n}")
    work.write("lib/job.pig", f"IMPORT 'm.pig';\n{LOAD}  b = m(a, n);")
    with pytest.raises(ScriptError) as raised:
        compile_script("lib/job.pig")
    assert str(raised.value.place) == "lib/m.pig:3:25"
    assert "\n  in m, called at lib/job.pig:3:3\n" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{KEEP}b = kepe(a);", "did you mean keep?"),
        (f"{KEEP}b = keep(a, 1);", "takes 1 value(s), not 2"),
        (f"{KEEP}b, c = keep(a);", "returns 1 value(s), not 2"),
        (KEEP + KEEP, "defined twice"),
        ("DEFINE m(r) RETURNS o { o = $r; };", "never assigns o"),
        ("DEFINE m(r) RETURNS o { $o = $r;", "never closed"),
        ("DEFINE m(r) RETURNS o { $o = m($r); }; b = m(a);", "calls itself: m -> m"),
        (f"DEFINE m() RETURNS void {{ {KEEP} }};", "cannot define a macro"),
        ("DEFINE m(r) RETURNS o { $o = LIMIT $r $n; }; b = m(a);", "$n has no value"),
        ("IMPORT 'absent.pig';", "there is no file absent.pig"),
        ("run job.pig", "past the limit"),
    ],
)
def test_refuses(work, text, said):
    with pytest.raises(ScriptError) as raised:
        compile_script(work.write("job.pig", LOAD + text))
    assert said in str(raised.value)
    assert raised.value.place


@pytest.mark.parametrize(("levels", "calls"), [(25, 2), (3000, 1)])
def test_expansion_past_the_limit_is_refused_at_once(levels, calls):
    text = "DEFINE m0() RETURNS void { a = LOAD 'in'; };" + "".join(
        f"DEFINE m{i + 1}() RETURNS void {{ {f'm{i}(); ' * calls} }};" for i in range(levels)
    )
    started = time.process_time()
    with pytest.raises(ScriptError, match="the limit of"):
        expanded(f"{text} m{levels}();")
    assert time.process_time() - started < 3


@given(st.text("ab\n", min_size=1, max_size=30), st.data())
def test_text_that_survives_edits_keeps_its_place(text, data):
    script = Script.of("s.pig", text)
    for _ in range(3):
        offsets = sorted(data.draw(st.lists(st.integers(0, len(script.text)), max_size=6)))
        spans = zip(offsets[::2], offsets[1::2], strict=False)
        script = script.edited([(a, b, data.draw(st.text("X", max_size=3))) for a, b in spans])
    places = [(script.place(i), c) for i, c in enumerate(script.text) if c != "X"]
    assert all(f"{place.text}\n"[place.column - 1] == c for place, c in places)
    positions = [(place.line, place.column) for place, _ in places]
    assert positions == sorted(set(positions))
