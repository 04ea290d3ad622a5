import pytest

from tests.support.registry import serving


@pytest.fixture
def registry():
    with serving() as server:
        yield server
