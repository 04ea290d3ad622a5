"""Reaching the schema registry, and failing to."""

import logging
import traceback

import pytest

from pigstream import PigstreamError
from pigstream.model.errors import Fault
from pigstream.model.outages import Outage
from tests.support.records import decoded, encoded, record
from tests.support.services import free_port

SCHEMA = record("R", n="int")


@pytest.fixture
def one(registry):
    return [registry.avro(SCHEMA)({"n": 1})]


@pytest.mark.parametrize("status", [0, 429, 500, 503])
def test_an_outage_rejects_nothing_and_is_not_remembered(registry, one, status):
    format = registry.format("avro")
    registry.status = status
    with pytest.raises(Outage, match=f"waiting for the schema registry at {registry.url}"):
        decoded(format, one, "n:int")
    with pytest.raises(Outage):
        encoded(format, [(1,)], "n:int")
    registry.status = None
    assert decoded(format, one + encoded(format, [(2,)], "n:int"), "n:int") == [(1,), (2,)]


def test_a_closed_port_is_an_outage(registry, one):
    with pytest.raises(Outage, match="refused"):
        decoded(registry.format("avro", url=f"http://127.0.0.1:{free_port()}"), one, "n:int")


def test_a_schema_is_fetched_once(registry, one):
    format = registry.format("avro")
    decoded(format, one, "n:int")
    registry.status = 500
    assert decoded(format, one, "n:int") == [(1,)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": ""}, "none is set"),
        ({"url": "me:hunter2@127.0.0.1"}, "is not the URL of one"),
        ({"url": "{url}/wrong/path"}, "HTTP 404"),
        ({"timeout": "soon"}, "settings are wrong"),
        ({"colour": "hunter2"}, "Unrecognized properties: colour"),
        ({"basic.auth.user.info": "hunter2"}, "must be in the form"),
    ],
)
def test_wrong_settings_stop_the_job_and_reject_nothing(registry, one, settings, message):
    settings = {key: value.format(url=registry.url) for key, value in settings.items()}
    with pytest.raises(PigstreamError, match=message) as raised:
        decoded(registry.format("avro", **settings), one, "n:int")
    assert not isinstance(raised.value, Fault) and "hunter2" not in str(raised.value)


@pytest.mark.parametrize("in_url", [False, True])
def test_credentials_are_used_and_never_shown(registry, one, in_url, caplog):
    password = "hunter" + "2"  # so that no line of a traceback holds it
    settings = {"basic.auth.user.info": f"me:{password}"}
    if in_url:
        settings = {"url": registry.url.replace("//", f"//me:{password}@")}
    caplog.set_level(logging.DEBUG)
    for status, message in [(401, "refused the credentials"), (500, "waiting"), (409, "would not")]:
        registry.status = status
        with pytest.raises(PigstreamError, match=message) as raised:
            encoded(registry.format("avro", **settings), [(1,)], "n:int")
        assert isinstance(raised.value, Fault) == (status == 500)
        assert password not in "".join(traceback.format_exception(raised.value))
    registry.status, registry.credentials = None, f"me:{password}"
    assert decoded(registry.format("avro", **settings), one, "n:int") == [(1,)]
    assert password not in caplog.text


def test_check_and_explain_need_no_registry(work):
    script = """
        a = LOAD 'a' USING KafkaLoader('format=avro') AS (n:int, m:map[]);
        STORE a INTO 'b' USING KafkaStorage('format=protobuf');
    """
    for command in ("check", "explain"):
        work.command(command, work.write("job.pig", script))
