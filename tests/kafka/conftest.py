import pytest

from tests.support.kafka_job import Job


@pytest.fixture
def job(work, broker):
    return Job(work, broker)
