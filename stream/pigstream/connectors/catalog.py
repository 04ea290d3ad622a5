"""Load and store functions by name, and `--bind`, which swaps a topic for files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pigstream.connectors.console import Console
from pigstream.connectors.decoding import DECODING_OPTIONS, Decoder
from pigstream.connectors.files.sink import FolderSink
from pigstream.connectors.files.stream import FileStream
from pigstream.connectors.files.table import TextTable
from pigstream.connectors.formats import FORMAT_OPTIONS, format_of
from pigstream.connectors.formats.delimited import Delimited
from pigstream.connectors.kafka.cluster import Cluster, check_topic_name
from pigstream.connectors.kafka.sink import KafkaSink
from pigstream.connectors.kafka.source import KafkaStream
from pigstream.model.connectors import Sink, Stream, Table
from pigstream.model.errors import ScriptError, suggest, unsupported
from pigstream.model.options import choice, parse_duration, parse_options
from pigstream.model.types import Member

_WINDOWS = ("WindowStore", "WindowHbaseStore")  # the planner's own, listed here for suggestions
_LOADERS = ("KafkaLoader", "KafkaEmitter", "FileStream", "PigStorage", *_WINDOWS)
_STORERS = ("KafkaStorage", "PigStorage", *_WINDOWS)


class Catalog:
    def __init__(
        self, kafka: str, binds: Mapping[str, str], settings: Mapping[str, str] = {}
    ) -> None:
        """Each bind maps a location to `PATH[,OPTION...]`. `settings` are the script's SET keys."""
        self._settings = settings
        self._cluster = Cluster(kafka)
        self._binds = binds
        self._bindable: list[str] = []

    def source(
        self, location: str, function: str, arguments: Sequence[str], schema: Sequence[Member]
    ) -> Stream | Table:
        function = _spelled(function, _LOADERS, "load")
        if function == "PigStorage":
            return TextTable(location, _pig_storage(arguments))
        interval = None
        if function == "KafkaEmitter":
            interval, arguments = _interval(arguments), arguments[1:]
        on_kafka = function != "FileStream"
        options = parse_options(arguments, DECODING_OPTIONS + ("start",) * on_kafka, function)
        starts_at_end = choice(options, "start", ["earliest", "latest"]) == "latest"
        if (path := self._bound(location, options, DECODING_OPTIONS)) or not on_kafka:
            return FileStream(path or location, Decoder(options, schema, live=False), interval)
        if location.startswith("^"):
            raise unsupported("a pattern of topics")
        topics = tuple(sorted({check_topic_name(topic.strip()) for topic in location.split(",")}))
        decoder = Decoder(options, schema, live=True)
        return KafkaStream(self._cluster, topics, decoder, interval, starts_at_end)

    def sink(self, location: str, function: str, arguments: Sequence[str]) -> Sink:
        if _spelled(function, _STORERS, "store") == "PigStorage":
            return FolderSink(Path(location), _pig_storage(arguments))
        options = parse_options(arguments, (*FORMAT_OPTIONS, "key", "resend"), "KafkaStorage")
        if path := self._bound(location, options, FORMAT_OPTIONS):
            return FolderSink(Path(path), format_of(options))
        resend = choice(options, "resend", ["false", "true"]) == "true"
        topic = check_topic_name(location)
        return KafkaSink(self._cluster, topic, format_of(options), options.get("key"), resend)

    def console(self, alias: str) -> Sink:
        return Console(alias)

    def check_binds(self) -> None:
        """Once the script is bound. A misspelt bind would otherwise send a test to production."""
        for location in self._binds.keys() - self._bindable:
            message = f"--bind {location}: the script has no stream or Kafka STORE of that name"
            raise ScriptError(message, suggest(location, self._bindable))

    def _bound(self, location: str, options: dict[str, str], known: Sequence[str]) -> str | None:
        """The path that the location is bound to, if any. It updates `options` with the bind's."""
        self._bindable.append(location)
        if location not in self._binds:
            return None
        path, *overrides = re.split(r",(?=\s*\w+=)", self._binds[location])
        if not path:
            raise ScriptError(f"--bind {location} has no path")
        replacing = parse_options(overrides, known, f"--bind {location}")
        if "format" in replacing:
            options.pop("delimiter", None)
        options.update(replacing)
        return path


def _spelled(function: str, known: Sequence[str], verb: str) -> str:
    """Our streaming functions answer to any package. Pig's own answer only to Pig's."""
    package, _, name = function.rpartition(".")
    for candidate in known:
        pigs = candidate == "PigStorage"
        if (not package and name.lower() == candidate.lower()) or (
            name == candidate and (not pigs or package == "org.apache.pig.builtin")
        ):
            return candidate
    raise ScriptError(f"unknown {verb} function {function}", suggest(name, known))


def _pig_storage(arguments: Sequence[str]) -> Delimited:
    if any(option.strip() for option in arguments[1:]):
        raise unsupported(f"PigStorage's option {arguments[1]!r}")
    return Delimited(*arguments[:1])


def _interval(arguments: Sequence[str]) -> int:
    text = arguments[0].strip() if arguments else "="
    if "=" in text or not (interval := parse_duration(f"{text}s" if text.isdigit() else text)):
        hint = "write KafkaEmitter('60'), or use KafkaLoader()"
        raise ScriptError("KafkaEmitter needs the seconds in a batch, which cannot be 0", hint)
    return interval
