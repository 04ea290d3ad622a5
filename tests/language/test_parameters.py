import pytest

from pigstream.language.parameters import read_parameters, substitute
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
        ("#!/usr/bin/env pig\nregister x/*.jar\n$a", "register x/*.jar\n1"),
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


def test_parameter_files_come_before_flags(work):
    first = work.write(
        "first", "# note\na = 1\nb=$a/x y\n\nc='it\\'s' # why\nd=`echo $a`\ne=w # why\n"
    )
    second = work.write("second", 'a = "two\nlines"\n')
    assert read_parameters([first, second], ["d=${d}0", "f="]) == {
        "a": "two\nlines",
        "b": "1/x y",
        "c": "it's",
        "d": "10",
        "e": "w",
        "f": "",
    }


def test_a_bad_line_of_a_parameter_file_is_named(work):
    with pytest.raises(ScriptError, match="values:2:1: 'oops' is not NAME=VALUE"):
        read_parameters([work.write("values", "a=1\noops\nb=2\n")], [])
