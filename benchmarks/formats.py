"""Decoding alone, in CPU time: `python -m benchmarks.formats [ROWS]`.

Records go to each format in chunks of the size that KafkaLoader uses, and every result is checked.
"""

import json
import random
import sys
import time

from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer

from pigstream.model.connectors import ERROR
from tests.support.records import compiled, record, wanted
from tests.support.registry import serving, value_of

CHUNK = 16_000
FIELDS = "user:chararray, ad:chararray, kind:chararray, at:long, cost:double, clicks:int"
AVRO = record(
    "Ad",
    user="string",
    ad="string",
    kind=["null", "string"],
    at="long",
    cost="double",
    clicks="int",
)
PROTO = """syntax = "proto3"; message Ad {
    string user = 1; string ad = 2; string kind = 3;
    int64 at = 4; double cost = 5; int32 clicks = 6;
}"""


def ads(count):
    draw = random.Random(1)
    return [
        {
            "user": f"{draw.getrandbits(64):x}",
            "ad": f"ad-{draw.randrange(1000)}",
            "kind": draw.choice(["view", "click", "purchase"]),
            "at": 1_700_000_000_000 + number,
            "cost": draw.randrange(1000) / 8,
            "clicks": 1,
        }
        for number in range(count)
    ]


def rate(run, records, expected):
    """The best of three. `run` gives the sum of the clicks."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        clicks = sum(run(records[at : at + CHUNK]) for at in range(0, len(records), CHUNK))
        seconds.append(time.process_time() - start)
        if clicks != expected:
            sys.exit(f"decoded {clicks} clicks, not {expected}")
    return len(records) / min(seconds)


def ours(format):
    def run(records):
        rows = format.decode(records, wanted(FIELDS))
        return (rows["c5"] * rows[ERROR].is_null()).sum()

    return run


def with_some(records, change, every=100):
    return [change(each) if n % every == 7 else each for n, each in enumerate(records)]


def compare(title, baseline, *others):
    print(title)
    base = None
    for name, run, records, lost in (baseline, *others):
        speed = rate(run, records, len(records) - lost)
        base = base or speed
        print(f"  {name:<34}{speed:>12,.0f} records/s {speed / base:6.2f}x", flush=True)


def main(count):
    rows, some, context = ads(count), count // 100, value_of("t")
    with serving() as registry:
        run = ours(registry.format("json"))
        records = [json.dumps(row).encode() for row in rows]
        changes = {
            "1% malformed": (lambda r: r[:-9], some),
            "1% not UTF-8": (lambda r: r.replace(b"ad-", b"\xff"), some),
            "1% pretty-printed": (lambda r: json.dumps(json.loads(r), indent=2).encode(), 0),
            "1% of the wrong type": (lambda r: r.replace(b'ks": 1', b'ks": "many"'), some),
        }
        changed = [(name, run, with_some(records, f), lost) for name, (f, lost) in changes.items()]
        compare("JSON", ("sound", run, records, 0), *changed)

        avro, run = AvroDeserializer(registry.client), ours(registry.format("avro"))
        records = list(map(registry.avro(AVRO), rows))
        one = with_some(records, lambda r: r[:-1], CHUNK)
        compare(
            "Avro",
            (
                "AvroDeserializer",
                lambda rs: sum(avro(r, context)["clicks"] for r in rs),
                records,
                0,
            ),
            ("pigstream", run, records, 0),
            ("one cut short in each chunk", run, one, len(range(7, count, CHUNK))),
            ("1% cut short", run, with_some(records, lambda r: r[:-1]), some),
        )

        ad = compiled(ad=PROTO)("Ad")
        proto, head = ProtobufDeserializer(ad), registry.protobuf(ad(), "p")
        run = ours(registry.format("protobuf"))
        records = [head + ad(**row).SerializeToString() for row in rows]
        compare(
            "Protobuf",
            (
                "ProtobufDeserializer",
                lambda rs: sum(proto(r, context).clicks for r in rs),
                records,
                0,
            ),
            ("pigstream", run, records, 0),
            ("1% cut short", run, with_some(records, lambda r: r[:-1]), some),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 160_000)
