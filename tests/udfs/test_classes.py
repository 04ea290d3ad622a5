"""Java classes that pigstream.toml binds to Python, and load and store functions in Python."""

import pytest

from pigstream import PigstreamError

UDFS = """
    @outputSchema("word:chararray")
    def shout(word, ending=""):
        return word.upper() + ending

    class Prefix:
        def __init__(self, prefix):
            self.prefix = prefix

        @outputSchema("word:chararray")
        def exec(self, word):
            return self.prefix + word

    class Pairs:
        def __init__(self, separator="="):
            self.separator = separator

        def load(self, location):
            for line in open(location):
                yield tuple(line.strip().split(self.separator))

        def store(self, location, rows):
            with open(location, "a") as file:
                file.writelines(self.separator.join(map(repr, row)) + "\\n" for row in rows)

    @outputSchema("n:int, squares:{(square:long)}")
    def numbers(location):
        return ({"squares": [n * n], "n": n} for n in range(int(location)))
"""
CLASSES = """
    [classes]
    "com.example.Shout" = "udfs.py:shout"
    "com.example.Prefix" = "udfs.py:Prefix"
    "com.example.Pairs" = "udfs.py:Pairs"
    "com.example.Quote" = "urllib.parse:quote"
    "org.apache.pig.builtin.LOWER" = "udfs.py:shout"
"""
WORDS = "words = LOAD 'in' AS (word:chararray);"


@pytest.fixture(autouse=True)
def project(work):
    work.write("udfs.py", UDFS)
    work.write("pigstream.toml", CLASSES)
    work.write("in", [("a b",)])
    work.write("pairs", "a=1\nb=x\nc\n")


@pytest.mark.parametrize(
    ("start", "call", "result"),
    [
        ("REGISTER /absent/udfs.jar;", "com.example.Shout", "A B"),
        ("DEFINE f com.example.Shout('!');", "f", "A B!"),
        ("DEFINE f com.example.Prefix('1'); DEFINE f com.example.Prefix('2');", "f", "2a b"),
        ("REGISTER x.jar; SET udf.import.list 'org.other:com.example';", "Shout", "A B"),
        ("", "com.example.Quote", "a%20b"),
        ("", "LOWER", "A B"),
        ("REGISTER 'udfs.py' USING python AS my; DEFINE f my.Prefix('>');", "f", ">a b"),
    ],
)
def test_a_name_finds_its_python(work, start, call, result):
    work.run(f"{start}\n{WORDS} b = FOREACH words GENERATE {call}(word); STORE b INTO 'out';")
    assert work.lines() == [result]


def test_every_unbound_class_is_reported_before_anything_runs(work):
    script = f"""
        {WORDS} STORE words INTO 'out'; DUMP words;
        DEFINE clean com.other.Clean('x');
        DEFINE unused com.other.Unused();
        a = LOAD 'in' USING com.other.Loader();
        b = FOREACH a GENERATE UPPER(clean(com.example.Shout($0))), clean($1);
        STORE b INTO 'b' USING com.other.Storer();
    """
    with pytest.raises(PigstreamError) as raised:
        work.run(script)
    assert [line.strip() for line in raised.value.hint.splitlines()[1:]] == [
        "[classes]",
        '"com.other.Loader" = "udfs.py:Loader"',
        '"com.other.Clean" = "udfs.py:Clean"',
        '"com.other.Storer" = "udfs.py:Storer"',
    ]
    assert not (work.folder / "out").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("udfs.py", "names no function"),
        ("absent.py:f", "there is no file"),
        ("udfs.py:shuot", "did you mean shout"),
        ("absent.module:f", "cannot import absent.module"),
        ("udfs.py:Prefix", "cannot make com.example.F: TypeError"),
        ("udfs.py:Pairs", "has no method exec or __call__"),
    ],
)
def test_a_wrong_binding_is_explained(work, target, message):
    work.write("pigstream.toml", f'[classes]\n"com.example.F" = "{target}"\n')
    with pytest.raises(PigstreamError, match=message):
        work.run(f"{WORDS} b = FOREACH words GENERATE com.example.F(word); DUMP b;")


@pytest.mark.parametrize(
    ("load", "lines"),
    [
        ("'pairs' USING com.example.Pairs()", ["a\t1", "b\tx", "c"]),
        ("'pairs' USING com.example.Pairs() AS (k, n:int)", ["a\t1", "b\t", "c\t"]),
        ("'pairs' USING my.Pairs(',') AS (k:chararray)", ["a=1", "b=x", "c"]),
        ("'3' USING my.numbers()", ["0\t{(0)}", "1\t{(1)}", "2\t{(4)}"]),
        ("'0' USING my.numbers()", []),
    ],
)
def test_a_python_loader(work, load, lines):
    work.run(f"REGISTER 'udfs.py' USING python AS my; a = LOAD {load}; STORE a INTO 'out';")
    assert work.lines() == lines


def test_a_loader_that_raises_fails_the_run(work):
    with pytest.raises(PigstreamError, match=r"cannot load absent: FileNotFoundError.*line 19"):
        work.run("a = LOAD 'absent' USING com.example.Pairs(); STORE a INTO 'out';")


@pytest.mark.parametrize("loader", ["PigStorage", "FileStream"])
def test_a_python_storer(work, loader):
    work.write("rows", [("a", 1, "{(2)}"), ("b", None, "{}")])
    work.run(f"""
        a = LOAD 'rows' USING {loader}() AS (k:chararray, n:int, b:{{(m:int)}});
        STORE a INTO 'stored' USING com.example.Pairs(';');
    """)
    assert (work.folder / "stored").read_text() == "'a';1;[(2,)]\n'b';None;[]\n"
