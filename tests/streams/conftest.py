import pytest

from tests.streams.examples import Examples


@pytest.fixture
def once(work, monkeypatch):
    return Examples(work, monkeypatch)


@pytest.fixture(params=["in one run", "with restarts"])
def job(request, work, monkeypatch):
    return Examples(work, monkeypatch, restarts=request.param == "with restarts")
