import random
from collections import Counter
from pathlib import Path

from tests.support.references import by_batch, iso, tokens

SCRIPT = Path(__file__).with_name("word_count.pig")


def test_from_kafka_to_kafka(work, broker):
    rng, words = random.Random(1), ["Pig", "pig", "stream,", "(bolt)", "café", "a*b"]
    sentences = [
        (1_700_000_000_000 + 37 * n, " ".join(rng.choices(words, k=rng.randint(1, 6))))
        for n in range(3000)
    ]
    source, sink = broker.topic(3), broker.topic(2)
    broker.send(source, sentences)

    topics = ["-p", f"sentences={source}", "-p", f"counts={sink}"]
    work.command("run", SCRIPT, "--kafka", broker.address, "--until-caught-up", *topics)

    expected = [
        (iso((batch + 1) * 10_000), word, count)
        for batch, lines in by_batch(sentences, 10_000).items()
        for word, count in Counter(tokens(" ".join(lines).lower())).items()
    ]
    assert sorted(tuple(row.values()) for row in broker.objects(sink)) == sorted(expected)
