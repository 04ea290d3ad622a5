"""Jobs that wait for the registry, and Avro topics that are bound to folders."""

import signal

import fastavro
import pytest

from pigstream.api.status import status as status_of
from tests.support.broker import eventually
from tests.support.records import record


@pytest.mark.parametrize(
    ("read", "write", "status"),
    [("avro", "json", 503), pytest.param("json", "avro", 0, marks=pytest.mark.slow)],
)
def test_a_registry_that_is_down_pauses_the_job(work, broker, registry, read, write, status):
    source, sink = broker.topic(), broker.topic()
    data = registry.avro(record("R", n="int"))({"n": 1}) if read == "avro" else b'{"n": 1}'
    broker.send(source, [(1_700_000_000_000, data)] * 3)
    script = f"""
        a = LOAD '{source}' USING KafkaLoader('format={read}') AS (n:int);
        STORE a INTO '{sink}' USING KafkaStorage('format={write}');
    """
    command = ["run", work.write("job.pig", script), "--kafka", broker.address]
    command += ["--registry", registry.url, "--until-caught-up"]
    registry.status = status

    def waiting(times):
        job, said = work.start(*command), f"waiting for the schema registry at {registry.url}"
        eventually(lambda: said in job.log.read_text() or job.poll() is not None)
        eventually(lambda: status_of("job")["restarts"].get("fault", 0) >= times - 1 or job.poll())
        assert job.poll() is None, job.log.read_text()
        return job

    stopped = waiting(1)
    stopped.send_signal(signal.SIGTERM)
    assert stopped.wait(30) == 0
    job = waiting(5 if read == "avro" else 1)  # other faults end a job at their fourth try
    registry.status = None
    assert job.wait(60) == 0
    assert len(broker.messages(sink)) == 3 and not work.rejects()


def test_one_script_writes_container_files_and_follows_them(work):
    script = """
        a = LOAD 'in' USING KafkaLoader('format=avro') AS (n:int, at:datetime);
        STORE a INTO 'out' USING KafkaStorage('format=avro');
    """
    work.write("in.json", '{"n": 1, "at": 5}\n')
    work.run(script, bind={"in": "in.json,format=json", "out": "first"})
    work.run(script, bind={"in": "first,follow=true", "out": "second"}, drain=True)
    (part,) = (work.folder / "second").glob("part-*.avro")
    with part.open("rb") as file:
        ((n, at),) = (row.values() for row in fastavro.reader(file))
    assert (n, at.isoformat()) == (1, "1970-01-01T00:00:00.005000+00:00")
