"""The two jobs of the talk "Pig on Storm" (Mridul Jain, Hadoop Summit 2014), in the same shapes:
no STORE to a sink, untyped fields, positions for names, dotted class names and a Jython UDF."""

import random
from collections import Counter

import pytest

from tests.support.references import by_batch, tokens, window

WORD_COUNT = """
    lines  = LOAD '$topic' USING KafkaLoader() AS (line:chararray);
    split_ = FOREACH lines GENERATE FLATTEN(Tokenize(line));
    same   = GROUP split_ BY $0;
    tally  = FOREACH same GENERATE $0, COUNT($1);
"""
LANGUAGE_MODEL = """
    register 'pairs.py' using jython as udf;
    Live  = LOAD '$topic' USING org.pos.udfs.kafka.KafkaEmitter('60');
    Grams = FOREACH Live GENERATE FLATTEN(udf.pairs($0));
    STORE Grams INTO 'history' USING org.pos.state.hbase.WindowHbaseStore('fam');
    Model = LOAD 'history,-6,-1' USING org.pos.state.hbase.WindowHbaseStore('fam') as (gram, n);
    Whole = GROUP Model ALL;
    Total = FOREACH Whole GENERATE SUM($1.$1);
    Size  = FOREACH Whole GENERATE COUNT($1);
    Known = JOIN Grams BY $0, Model BY $0;
"""
PAIRS = """
    {decorator}
    def pairs(query):
        words = query.tostring().split()
        return [(" ".join(words[i : i + 2]), query) for i in range(len(words))]
"""


def queries(broker, step):
    rng, words = random.Random(3), ["Obama", "wins", "elections", "care", "news"]
    times = [1_700_000_000_000 + step * n for n in range(400) if not 150 < n < 300]
    rows = [(time, " ".join(rng.choices(words, k=rng.randint(1, 3)))) for time in times]
    broker.send(topic := broker.topic(2), rows)
    return rows, ["-p", f"topic={topic}", "--kafka", broker.address, "--until-caught-up"]


def test_word_count(work, broker):
    rows, options = queries(broker, step=70)
    printed = work.command("run", work.write("job.pig", WORD_COUNT), *options).stdout
    assert Counter(printed.splitlines()) == Counter(
        f"({word},{count})"
        for lines in by_batch(rows, 1000).values()
        for word, count in Counter(tokens(" ".join(lines))).items()
    )


@pytest.mark.parametrize("decorator", ["@outputSchema('b:{t:(gram:chararray, q:chararray)}')", ""])
def test_language_model(work, broker, decorator):
    rows, options = queries(broker, step=4000)
    work.write("pairs.py", PAIRS.format(decorator=decorator))
    done = work.command("run", work.write("job.pig", LANGUAGE_MODEL), *options)

    grams = {
        batch: [(" ".join(q.split()[i : i + 2]), q) for q in qs for i in range(len(q.split()))]
        for batch, qs in by_batch(rows, 60_000).items()
    }
    panes = {batch: Counter(gram for gram, _ in pairs) for batch, pairs in grams.items()}
    expected = []
    for batch in range(min(panes), max(panes) + 1):
        if model := window(panes, batch - 6, batch - 1):
            expected += [f"({model.total()})", f"({len(model)})"]
            expected += [f"({g},{q},{g},{model[g]})" for g, q in grams.get(batch, []) if model[g]]
    assert Counter(done.stdout.splitlines()) == Counter(expected)
    assert "--state hbase://" in done.stderr
