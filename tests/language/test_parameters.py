import pytest

from pigstream.language.parameters import substitute
from pigstream.model.errors import ScriptError


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("$a ${a}b '$a' $0 \\$a", "1 1b '1' $0 $a"),
        ("%default a 2\n%default b 3\n$a $b", "1 3"),
        ("$a\n%declare a 'x $a'\n$a", "1\n\nx 1"),
        ("%DECLARE b `echo $a  `;\n$b", "1"),
        ("%default b 'it\\'s' -- why\n$b", "-- why\nit's"),
        ("-- $absent\n/* $absent */ '--' $a", "-- $absent\n/* $absent */ '--' 1"),
        ("define m(r) returns s { $s $a }", "define m(r) returns s { $s $a }"),
    ],
)
def test_substitutes(written, text):
    assert substitute("s.pig", written, {"a": "1"}).text.strip() == text


def test_places_are_those_of_the_text_as_written():
    script = substitute("s.pig", "x $long y\nz", {"long": "one\ntwo three"})
    places = [script.place(script.text.index(word)) for word in ("two", "y", "z")]
    assert [(place.line, place.column) for place in places] == [(1, 3), (1, 9), (2, 1)]


def test_a_parameter_that_doubles_itself_is_refused():
    with pytest.raises(ScriptError, match="longer than the limit"):
        substitute("s.pig", "%declare a xx\n" + "%declare a '$a$a'\n" * 60, {})


def test_a_failing_command_is_an_error():
    with pytest.raises(ScriptError, match="failed with status 3"):
        substitute("s.pig", "%declare a `sh -c 'exit 3'`", {})
