"""Getting in, being told why not, and a broker that goes away."""

import http.server
import signal
import socket
import subprocess
import threading

import pytest

from pigstream import PigstreamError
from pigstream.api import compile_script
from pigstream.api.status import status
from pigstream.connectors.kafka.writer import KafkaWriter
from pigstream.model.outages import Outage
from tests.support.broker import eventually
from tests.support.guarded import KEY_PASSWORD, PASSWORD, guarded
from tests.support.kafka_job import OLD, now

READ = "a = LOAD 't-absent' USING KafkaLoader();"


@pytest.fixture(scope="module")
def broker(java, tmp_path_factory):
    with guarded(tmp_path_factory.mktemp("certificates")) as broker:
        yield broker


def configure(work, broker, user, **changes):
    settings = {"security.protocol": "SASL_SSL", "ssl.ca.location": broker.folder / "ca.pem"}
    if user == "client":
        settings |= {
            "bootstrap.servers": broker.tls,
            "security.protocol": "SSL",
            "ssl.certificate.location": broker.folder / "client.pem",
            "ssl.key.location": broker.folder / "client.key",
            "ssl.key.password": KEY_PASSWORD,
        }
    else:
        settings |= {
            "bootstrap.servers": broker.sasl,
            "sasl.mechanism": "PLAIN" if user == "plain" else "SCRAM-SHA-512",
            "sasl.username": user,
            "sasl.password": PASSWORD,
        }
    settings |= {key.replace("_", "."): value for key, value in changes.items()}
    lines = (f'{key} = "{value}"\n' for key, value in settings.items() if value is not None)
    work.write("pigstream.toml", "[kafka]\n" + "".join(lines))


@pytest.mark.parametrize("user", ["client", "plain"])
def test_a_certificate_or_a_password_lets_a_job_in_with_few_acls(job, work, broker, user):
    """These users may not read a topic's settings, nor show their positions."""
    configure(work, broker, user)
    job.sink = job.values["sink"] = broker.topic(max_message_bytes=200_000)
    job.send((OLD, "a"), (OLD, "x" * 300_000), (OLD, "b"))
    job.catch_up(kafka=None)
    assert job.texts() == ["a", "b"]
    assert len(work.rejects()) == 1


def test_scram_reaches_every_process_and_its_password_reaches_nothing(
    job, work, broker, monkeypatch
):
    configure(work, broker, "scram", sasl_password=None, debug="conf,security")
    monkeypatch.setenv("PIGSTREAM_KAFKA_SASL_PASSWORD", PASSWORD)
    monkeypatch.setenv("PIGSTREAM_REGISTRY_BASIC_AUTH_USER_INFO", f"user:{PASSWORD}")
    monkeypatch.setenv("TMPDIR", str(work.folder))
    _, script, _, _, *values = job.arguments()
    running = work.start("run", script, *values, "--processes", 2)
    job.send((OLD, "a"), (OLD, "b"), (OLD, b"\xff"), partitions=[0, 1])
    eventually(lambda: job.texts() == ["a", "b"])
    eventually(lambda: set(broker.lags("pigstream-job").values()) == {0})
    pid = str(running.pid)
    lines = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", pid, "--ppid", pid])
    assert lines.count(b"pigstream.runtime.worker") == 2
    seen = [lines, repr(compile_script(script, params=job.values).recipe).encode()]
    for command in (["status", "job"], ["rejects", "job"], ["explain", script, *values]):
        done = work.command(*command, "--format", "json")
        seen.append((done.stdout + done.stderr).encode())
    running.send_signal(signal.SIGTERM)
    assert running.wait(30) == 0
    seen += [file.read_bytes() for file in work.folder.rglob("*") if file.is_file()]
    assert b"sasl.username" in running.log.read_bytes()
    assert not [data for data in seen if PASSWORD.encode() in data]


@pytest.mark.parametrize(
    ("user", "changes", "said"),
    [
        ("scram", {"sasl_password": f"{PASSWORD}!"}, "refuses to let us in"),
        ("plain", {"sasl_password": f"{PASSWORD}!"}, "refuses to let us in"),
        ("plain", {}, "has no topic t-absent"),
        ("plain", {"ssl_ca_location": None}, "cannot agree on TLS"),
        ("client", {"ssl_key_location": None, "ssl_certificate_location": None}, "agree on TLS"),
        ("client", {"ssl_key_password": f"{KEY_PASSWORD}!"}, "refuses its settings"),
        ("plain", {"sasl_pasword": PASSWORD}, 'property: "sasl.pasword"'),
        ("plain", {"logger": PASSWORD}, "takes a Python object"),
        pytest.param(
            "plain", {"security_protocol": None}, "set security.protocol", marks=pytest.mark.slow
        ),
    ],
)
def test_each_mistake_has_its_own_error(work, broker, user, changes, said):
    configure(work, broker, user, **changes)
    with pytest.raises(PigstreamError, match=said) as raised:
        work.run(READ)
    assert PASSWORD not in str(raised.value) and KEY_PASSWORD not in str(raised.value)


def test_a_topic_that_is_forbidden_or_cannot_be_made_is_named(job, work, broker):
    configure(work, broker, "plain")
    for sink, said in (("t-absent", "has no topic t-absent"), ("other", "(?s)topic other.*ACLs")):
        job.values["sink"] = sink
        with pytest.raises(PigstreamError, match=said):
            job.catch_up(kafka=None)


@pytest.mark.slow
def test_a_closed_port_a_silent_one_and_a_web_server_are_named_within_15_seconds(work):
    script = work.write("job.pig", READ)
    with (
        socket.socket() as closed,
        socket.create_server(("127.0.0.1", 0)) as silent,
        http.server.HTTPServer(("127.0.0.1", 0), _Web) as web,
    ):
        closed.bind(("127.0.0.1", 0))
        threading.Thread(target=web.serve_forever, daemon=True).start()
        addresses = [f"127.0.0.1:{s.getsockname()[1]}" for s in (closed, silent, web.socket)]
        runs = [work.start("run", script, "--kafka", address) for address in addresses]
        assert [run.wait(15) for run in runs] == [1, 1, 1]
        web.shutdown()
    said = [run.log.read_text() for run in runs]
    assert f"cannot reach Kafka at {addresses[0]}" in said[0] and "Connection refused" in said[0]
    for address, text in zip(addresses[1:], said[1:], strict=True):
        assert f"{address} does not answer as a Kafka broker" in text


class _Web(http.server.BaseHTTPRequestHandler):
    def handle(self):
        self.request.recv(4096)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.mark.parametrize(
    "setting",
    ["acks = 1", "enable.idempotence = false", "topic.auto.offset.reset = 'latest'",
     "isolation.level = 'read_uncommitted'", "transactional.id = 'x'", "group.id = 'x'"],
)  # fmt: skip
def test_settings_that_would_break_exactly_once_are_refused(work, setting):
    work.write("pigstream.toml", f"[kafka]\n{setting}")
    with pytest.raises(PigstreamError, match="would break exactly-once"):
        compile_script(work.write("job.pig", READ))


def test_flags_come_before_the_environment_and_that_before_the_file(work, monkeypatch):
    work.write("conf/pigstream.toml", """
        [kafka]
        bootstrap.servers = "127.0.0.1:1"
        acks = "all"
        "enable.idempotence" = true
        client.id = "file"
        ssl.ca.location = "ca.pem"
        [registry]
        url = "http://127.0.0.1:1"
    """)  # fmt: skip
    script = work.write("conf/job.pig", READ)
    assert compile_script(script).recipe.endpoints.kafka == "127.0.0.1:1"
    monkeypatch.setenv("PIGSTREAM_KAFKA_CLIENT_ID", "environment")
    monkeypatch.setenv("PIGSTREAM_REGISTRY", "http://127.0.0.1:2")
    found = compile_script(script, kafka="127.0.0.1:3").recipe.endpoints
    assert (found.kafka, found.registry) == ("127.0.0.1:3", {"url": "http://127.0.0.1:2"})
    assert found.kafka_settings == {
        "acks": "all",
        "enable.idempotence": "true",
        "client.id": "environment",
        "ssl.ca.location": str(work.folder / "conf" / "ca.pem"),
    }


@pytest.mark.parametrize(
    "line",
    [
        f"SET pigstream.kafka.sasl.password '{PASSWORD}';",
        f"SET pigstream.registry 'http://user:{PASSWORD}@127.0.0.1:1';",
        f"b = LOAD 't' USING KafkaLoader('sasl.password={PASSWORD}');",
        f"STORE a INTO 't' USING KafkaStorage('sasl.password={PASSWORD}');",
    ],
)
def test_a_script_cannot_hold_a_password_and_the_error_does_not_repeat_it(work, line):
    with pytest.raises(PigstreamError, match=r"pigstream\.toml") as raised:
        compile_script(work.write("job.pig", f"{READ}\n{line}"))
    assert PASSWORD not in str(raised.value)


@pytest.mark.slow
def test_jobs_wait_for_a_dead_broker_or_can_be_stopped_and_stay_exact(job, broker, work):
    """Both follow a file, so one has output to publish while the broker is dead."""
    job.script += """
        f = LOAD 'lines' USING FileStream('follow=true') AS (text:chararray);
        STORE f INTO '$sink' USING KafkaStorage();
    """
    work.write("lines", "")
    topics = {"waiting": job.sink, "stopped": broker.topic()}
    waiting = job.start("--name", "waiting")
    writing = work.write("writing.pig", job.script[job.script.index("f = ") :])
    arguments = ["run", writing, "--kafka", broker.address, f"-psink={topics['stopped']}"]
    stopped = work.start(*arguments)

    def texts(name):
        return sorted(line[-1] for line in broker.lines(topics[name]))

    work.write("lines", "a\n")
    eventually(lambda: texts("waiting") and texts("stopped"))
    job.send(*((now(), "b") for _ in range(100)))
    with broker.server.killed():
        with open("lines", "a") as file:
            file.write("c\n")
        eventually(lambda: status("writing")["counts"]["written"] == 2)
        stopped.send_signal(signal.SIGTERM)
        assert stopped.wait(15) == 0
        eventually(lambda: "goes on once it is back" in waiting.log.read_text())
    eventually(lambda: broker.partitions(job.source) == 2)
    job.send((now(), "d"))
    eventually(lambda: texts("waiting") == ["a", *"b" * 100, "c", "d"])
    work.command(*arguments, "--until-caught-up")
    assert texts("stopped") == ["a", "c"]
    with broker.server.frozen():
        waiting.send_signal(signal.SIGTERM)
        assert waiting.wait(15) == 0


def test_a_job_that_has_started_outlasts_any_number_of_absences(job, monkeypatch, caplog):
    absences = iter(range(4))

    def publish(writer, *chunk, original=KafkaWriter.publish):
        if next(absences, None) is not None:
            raise Outage("cannot reach Kafka")
        original(writer, *chunk)

    monkeypatch.setattr(KafkaWriter, "publish", publish)
    monkeypatch.setattr("pigstream.runtime.jobs.PAUSE_WHILE_AWAY", 0)
    job.send((OLD, "a"))
    job.catch_up()
    assert job.texts() == ["a"]
    assert caplog.text.count("goes on once it is back") == 1
