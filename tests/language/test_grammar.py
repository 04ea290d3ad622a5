"""All of Pig Latin parses, whether or not it runs yet."""
# ruff: noqa: E501

import random
import re

import pytest

from pigstream.api import compile_script
from pigstream.language.parameters import substitute
from pigstream.language.parser import parse_tree
from pigstream.topology.explain import describe
from tests.support.workspace import ROOT

STATEMENTS = r"""
a = LOAD 'x' USING org.apache.pig.builtin.PigStorage(',', '-schema') AS (a, b:int, c:tuple(x, y:long));
a = load 'x' as b:bag{t:tuple(x:int)};
a = LOAD 'x' AS (m:map[], n:[int], t:(), b:{}, big:bigdecimal, group:chararray);
b = FOREACH a GENERATE 1, 1L, 1.5, .5, 1e3, 1.5F, 1BI, 1.5BD, true, null, 'it\'s', (1, 'a'), {(1), (2)}, ['k'#1, 'j'#-1];
b = FOREACH a GENERATE *, $0 .. $2, ..x, y.., t.x, t.(x, $1), m#'k'#'j', a::b::c, group.$0, -(x), x.y.f(*);
b = FOREACH a GENERATE (int)x, (map[])x, (map[int])x, (tuple(int, long))x, (bag{tuple(int)})x, FLATTEN(b) AS (p, q);
b = FOREACH a GENERATE (x > 1 ? 'a' : 'b'), (CASE x WHEN 1 THEN 2 ELSE 3 END), CASE WHEN x THEN 1 END;
b = FOREACH a { c = FILTER b BY x > 1; d = ORDER c BY x DESC; e = LIMIT d 3; f = DISTINCT b.x; g = CROSS e, f; h = FOREACH g GENERATE x; i = x + 1; GENERATE COUNT(h), i; }
b = FILTER a BY NOT x IS NULL AND (y MATCHES '.*' OR z IN (1, 2)) AND x neq 3;
ASSERT a BY x > 0, 'positive';
b = COGROUP a BY (x, y) INNER, c BY * OUTER USING 'merge' PARTITION BY my.Partitioner PARALLEL 4;
b = GROUP a ANY;
b = JOIN a BY x FULL OUTER, (FILTER c BY y > 1) BY y USING 'skewed';
b = CROSS a, c PARALLEL 2; d = UNION ONSCHEMA a, c; e = DISTINCT @;
b = ORDER a BY * DESC; c = ORDER a BY x, $1..$3 ASC USING my.Comparator;
rank = RANK a BY x DESC, y DENSE; c = RANK rank;
b = LIMIT a c.n / 2; d = SAMPLE a 0.1;
SPLIT a INTO b IF x > 1, c IF x < 0, d OTHERWISE ALL;
cube = CUBE a BY CUBE(x, y), ROLLUP(z); b = FOREACH cube GENERATE COUNT(cube), cube.x;
b = STREAM a THROUGH `cut -f 1` AS (x:int); c = STREAM a THROUGH tool;
DEFINE tool `tool.pl` SHIP('tool.pl') CACHE('a#b') INPUT(stdin USING PigStreaming(',')) OUTPUT('out') STDERR('logs' LIMIT 3);
DEFINE top TOP('ASC');
p, q = twice(a, 'x', 3); nothing(a);
IMPORT 'macros.pig';
REGISTER /lib/*.jar
REGISTER 'f.py' USING streaming_python AS f;
b = MAPREDUCE 'job.jar' STORE a INTO 'in' LOAD 'out' AS (x) `Main in out`;
b = FOREACH a GENERATE INVOKE(&java.lang.Math)abs(x);
=> LOAD 'x'; b = a; c = (FILTER a BY x);
set default_parallel 10
SET job.name 'a; b';
rmf /tmp/out
fs -mkdir out;
DESCRIBE a; EXPLAIN -brief a; ILLUSTRATE a; DUMP a
\d a
cat = LOAD 'x'; set = FILTER cat BY when > 1 AND end < 2; STORE set INTO 'y'; /* a comment; */ -- another
"""


@pytest.mark.parametrize("text", STATEMENTS.strip().split("\n"))
def test_parses(text):
    assert parse_tree(substitute("script.pig", text, {})).children


def test_line_breaks_between_tokens_never_change_the_plan(work):
    def components(script):
        topology = compile_script(work.write("job.pig", script)).topology
        return [{**part, "lines": None} for part in describe(topology)["components"]]

    script = (ROOT / "topologies/word_count/word_count.pig").read_text()
    head, _, body = script.partition("lines ")
    tokens, rng = re.findall(r"'[^']*'|\w+|\S", f"lines {body}"), random.Random(1)
    scattered = "".join(token + rng.choice([" ", "\n", "\r\n\t", " -- x\n"]) for token in tokens)
    assert components(head + scattered) == components(script)
