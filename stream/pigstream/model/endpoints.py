"""Where a job's servers are, and how to be let in. None of this is part of a plan or of state."""

from collections.abc import Mapping
from dataclasses import dataclass, field

DEFAULT_KAFKA = "localhost:9092"
DEFAULT_HBASE = "localhost:9090"


@dataclass(frozen=True)
class Endpoints:
    kafka: str = DEFAULT_KAFKA
    kafka_settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """librdkafka's, for every client."""
    registry: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The Schema Registry client's, such as `url`. Empty if there is no registry."""
    hbase: str = DEFAULT_HBASE
    """HBaseStorage's gateway."""
