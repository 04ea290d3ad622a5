"""Each format through a real broker."""

import json

import pytest

from pigstream import PigstreamError
from tests.support.records import compiled, decoded, record

OLD = 1_700_000_000_000
COPY = """
    a = LOAD '{source}' USING KafkaLoader('format={read}') AS ({fields});
    STORE a INTO '{sink}' USING KafkaStorage('format={write}');
"""
FIELDS = "name:chararray, n:int"


@pytest.fixture
def copy(work, broker, registry):
    class Copy:
        source, sink = broker.topic(2), broker.topic()

        def script(self, records, read, write="json", fields=FIELDS):
            broker.send(self.source, [(OLD, each) for each in records])
            names = {"source": self.source, "sink": self.sink, "read": read, "write": write}
            return COPY.format(fields=fields, **names)

        def run(self, script):
            options = {"kafka": broker.address, "registry": registry.url, "until_caught_up": True}
            return work.run(script, **options)

        def written(self):
            return [message.value() for message in broker.messages(self.sink)]

    return Copy()


def cases(name, registry):
    """Records that hold ('a', 1), and bad ones with their reasons."""
    match name:
        case "json":
            row = {"extra": {"deep": [1]}, "n": 1, "name": "a"}
            return [json.dumps(row).encode(), json.dumps(row, indent=2).encode()], {
                b'{"name": "a", "n":': "not a JSON object",
                b'{"name": "a"}\n{"name": "b"}': "trailing characters",
                b'[{"name": "a"}]': "not a JSON object",
                b'{"name": "\xff"}': "not UTF-8",
                b'{"name": "a", "extra": "\xff"}': "not UTF-8",
                b"": "not a JSON object",
                b'{"extra": %b}' % (b"[" * 5000 + b"]" * 5000): "more than 100 deep",
            }
        case "tsv":
            return [b"a\t1", b"a\t1\textra\n"], {b"\xff\t1": "UTF-8", b"a\t1\nb\t2": "one line"}
        case "csv":
            bad = {b"\xff,1": "UTF-8", b'"a,1': "quote", b"a,1\nb,2": "one line"}
            return [b"a,1", b'"a","1"\r\n'], bad
        case "avro":
            write = registry.avro(record("R", name="string", n="int"))
            later = registry.avro(record("R", n="long", more="boolean", name=["null", "string"]))
            good = [each({"name": "a", "n": 1, "more": True}) for each in (write, later)]
        case _:
            row = compiled(r='syntax = "proto3"; message R { int32 n = 1; string name = 2; }')("R")
            good = [registry.protobuf(row(name="a", n=1))]
    first = good[0]
    return good, {
        b"\x07" + first[1:]: "magic byte",
        b"\0\0\0\7\7" + first[5:]: "unknown",
        first[:-1]: "the record",
        b"": "too short",
    }


@pytest.mark.parametrize("name", ["json", "tsv", "csv", "avro", "protobuf"])
def test_each_bad_record_is_one_reject_and_the_rest_commits(work, registry, copy, name):
    good, bad = cases(name, registry)
    records = [each for damaged in bad for each in (*good, damaged, None)]
    script = copy.script(records, name, name)
    counts = copy.run(script)
    rows = decoded(registry.format(name), copy.written(), FIELDS)
    assert rows == [("a", 1)] * (len(good) * len(bad))
    assert (counts["rejected"], counts["tombstones"]) == (len(bad), len(bad))
    assert len(rows) + counts["rejected"] + counts["tombstones"] == len(records)

    assert copy.run(script)["read"] == 0
    rejects = work.rejects()
    assert len(rejects) == len(bad)
    for reject in rejects:
        at = records.index(reject["data"])
        assert reject["origin"] == f"{copy.source}[{at % 2}] offset {at // 2}"
        assert bad.pop(reject["data"]) in reject["reason"]


def test_raw_keeps_any_bytes_and_empty_ones_are_no_tombstone(copy):
    records = [b"\xff\0\n", b"", None, b"a"]
    counts = copy.run(copy.script(records, "raw", "raw", "data:bytearray"))
    assert sorted(copy.written()) == [b"", b"a", b"\xff\0\n"]
    assert (counts["rejected"], counts["tombstones"]) == (0, 1)


def test_nested_json_becomes_avro_that_confluents_deserializer_reads(registry, copy):
    order = {"buyer": {"name": "Al", "age": 3}, "lines": [{"sku": "a"}], "sizes": {"w": 1.5}}
    fields = "buyer:(name:chararray, age:int), lines:{(sku:chararray)}, sizes:map[double], no:int"
    copy.run(copy.script([json.dumps(order, indent=4).encode()], "json", "avro", fields))
    assert list(map(registry.from_avro, copy.written())) == [order | {"no": None}]
    assert list(registry.subjects) == [f"{copy.sink}-value"]


def test_refused_credentials_stop_the_job_and_lose_nothing(work, registry, copy, monkeypatch):
    script = copy.script(cases("avro", registry)[0], "avro")
    registry.credentials = "me:hunter2"
    with pytest.raises(PigstreamError, match="refused the credentials"):
        copy.run(script)
    monkeypatch.setenv("PIGSTREAM_REGISTRY_BASIC_AUTH_USER_INFO", "me:hunter2")
    copy.run(script)
    assert len(copy.written()) == 2 and not work.rejects()
    stored = [
        file.read_bytes() for file in (work.folder / ".pigstream").rglob("*") if file.is_file()
    ]
    assert stored and not any(b"hunter2" in data for data in stored)
