"""Fixtures for tests/ and topologies/."""

import os
import time
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.pig import oracle
from tests.support import services
from tests.support.broker import Broker
from tests.support.workspace import Workspace

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ["TZ"] = "UTC"  # Pig's rows were recorded there
time.tzset()

LEFT_OUT = pytest.StashKey[int]()


def pytest_addoption(parser):
    parser.addoption(
        "--require-services", action="store_true", help="fail, not skip, without Java and Maven"
    )


def _needs_java(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return "java" in item.fixturenames or parameters.get("state") == "hbase"


def pytest_collection_modifyitems(config, items):
    if config.getoption("--require-services") or services.available():
        return
    needing = [item for item in items if _needs_java(item)]
    items[:] = [item for item in items if item not in needing]
    config.hook.pytest_deselected(items=needing)
    config.stash[LEFT_OUT] = len(needing)


def pytest_terminal_summary(terminalreporter, config):
    if count := config.stash.get(LEFT_OUT, 0):
        terminalreporter.write_line(
            f"Left out {count} tests on real Kafka, HBase and Pig: they need Java 17 and Maven."
        )


@pytest.fixture(scope="session")
def java():
    assert services.available(), "Java 17 and Maven are needed"


@pytest.fixture(scope="session")
def broker(java):
    with services.kafka() as server:
        yield Broker(server)


@pytest.fixture(scope="session")
def hbase(java):
    with services.hbase() as server:
        yield server


@pytest.fixture(params=["sqlite", "hbase"])
def state(request, tmp_path):
    """A `--state` that holds no job, on each store in turn."""
    if request.param == "sqlite":
        return str(tmp_path / "state")
    return f"hbase://{request.getfixturevalue('hbase').address}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def pig(java):
    with oracle.pig() as run:
        yield run


@pytest.fixture
def work(tmp_path, monkeypatch):
    """An empty current folder, with helpers to write files and run scripts in it."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PIGSTREAM_")]:
        monkeypatch.delenv(name)
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.kill_all()
