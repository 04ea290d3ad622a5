"""The librdkafka settings that a user gives: which are refused, and which are secret."""

import re
from collections.abc import Mapping

from pigstream.model.errors import JobError

_OWN_POSITIONS = "a job keeps its positions in its state"
_ACKS = (("all", "-1"), "every replica must have a record before it counts as written")
# Each with the values that say what pigstream does anyway, and why it can have no other.
_FIXED: dict[str, tuple[tuple[str, ...], str]] = {
    "acks": _ACKS,
    "request.required.acks": _ACKS,
    "enable.idempotence": (("true",), "a retry would repeat records"),
    "transactional.id": ((), "it comes from the job's name and the topic"),
    "isolation.level": (("read_committed",), "aborted records would be read"),
    "auto.offset.reset": (("error",), "give the LOAD 'start=' or 'lost=skip'"),
    "enable.auto.commit": (("false",), _OWN_POSITIONS),
    "auto.commit.enable": (("false",), _OWN_POSITIONS),
    "enable.auto.offset.store": (("false",), _OWN_POSITIONS),
    "enable.partition.eof": (("true",), "a job must see where a partition ends"),
    "group.id": ((), "give the LOAD 'group=NAME'"),
    "metadata.broker.list": ((), "write bootstrap.servers"),
    "test.mock.num.brokers": ((), "the mock has no real transactions"),
}
_PYTHONS = re.compile(r"logger|on_delivery|\w+_cb|default\.topic\.config")
_SECRET = re.compile(r"password|passphrase|secret|\.pem$|\.config$")


def check(settings: Mapping[str, str]) -> None:
    for key, value in settings.items():
        if _PYTHONS.fullmatch(key):
            raise JobError(f"the Kafka setting {key} takes a Python object", "remove it")
        # To librdkafka, topic.acks is acks.
        allowed, why = _FIXED.get(key.removeprefix("topic."), (None, ""))
        if allowed is not None and value.strip().lower() not in allowed:
            raise JobError(f"the Kafka setting {key} would break exactly-once", f"remove it: {why}")


def without_secrets(text: str, settings: Mapping[str, str]) -> str:
    for key, value in settings.items():
        if value and _SECRET.search(key):
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", text)
    return text
