"""Load and store functions by name, and `--bind`, which swaps a topic for files."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pigstream.connectors import plugins
from pigstream.connectors.console import Console
from pigstream.connectors.decoding import DECODING_OPTIONS, Decoder
from pigstream.connectors.files.followed import files_of
from pigstream.connectors.files.loaded import stream_of
from pigstream.connectors.formats import FORMAT_OPTIONS, format_of
from pigstream.connectors.meta import Meta, members_named
from pigstream.connectors.storage import folders, registry
from pigstream.model.connectors import Sink, Stream, Table
from pigstream.model.endpoints import Endpoints
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.options import parse_duration, parse_options
from pigstream.model.types import Member

if TYPE_CHECKING:  # Kafka's client is slow to import
    from pigstream.connectors.kafka.cluster import Cluster
    from pigstream.connectors.kafka.source import KafkaStream
    from pigstream.connectors.kafka.writer import Destination

# The planner's own, listed here for suggestions.
_STATE = ("WindowStore", "WindowHbaseStore", "StateStore", "SessionStore")
_STREAMS = ("KafkaLoader", "KafkaEmitter", "FileStream")
# Each name's Java packages. Our streaming functions have none, and answer to any.
_HBASE = {"HBaseStorage": ["org.apache.pig.backend.hadoop.hbase"]}
_LOADERS = dict.fromkeys((*_STREAMS, *_STATE)) | registry.LOADERS | _HBASE
_STORERS = dict.fromkeys(("KafkaStorage", *_STATE)) | registry.STORERS | _HBASE
_FILE_OPTIONS = (*DECODING_OPTIONS, "loader")
_KAFKA_OPTIONS = (*DECODING_OPTIONS, "start", "meta", "group")


class Catalog:
    def __init__(
        self, endpoints: Endpoints, binds: Mapping[str, str], settings: Mapping[str, str] = {}
    ) -> None:
        """Each bind maps a location to `PATH[,OPTION...]`. `settings` are the script's SET keys."""
        self._settings = settings
        self._endpoints = endpoints
        self._binds = binds
        self._bindable: list[str] = []
        self._metas: dict[int, Meta] = {}  # by the ids of sources
        self._patterns: list[KafkaStream] = []
        self._destinations: dict[str, Destination] = {}

    def source(
        self, location: str, function: str, arguments: Sequence[str], schema: Sequence[Member]
    ) -> Stream | Table:
        function = _named(function, _LOADERS, plugins.SOURCES, "load")
        if function not in _LOADERS:
            added: Stream | Table = plugins.make(
                plugins.SOURCES, function, location, arguments, schema
            )
            return added
        if function in _HBASE:
            from pigstream.connectors.hbase.source import HBaseTable

            return HBaseTable(self._endpoints.hbase, location, arguments, self._settings, schema)
        if function in registry.LOADERS:
            return registry.table(function, location, schema, arguments)
        interval = None
        if function == "KafkaEmitter":
            interval, arguments = _interval(arguments), arguments[1:]
        on_kafka = function != "FileStream"
        arguments, loaders_arguments = _split_at_loader(arguments)
        options = parse_options(arguments, _KAFKA_OPTIONS if on_kafka else _FILE_OPTIONS, function)
        scripts_loader, fields = (
            options.get("loader"),
            members_named(options.pop("meta", ""), schema),
        )
        if on_kafka and location in self._binds:
            options.pop("lost", None)
        path = self._bound(location, options, (*_FILE_OPTIONS, *["meta"] * on_kafka))
        held = members_named(options.get("meta", ""), schema)
        meta = Meta(fields, location.partition(",")[0].strip(), held)
        if on_kafka and not path:
            stream = self._topics(location, options, schema, interval)
        elif "loader" in options:
            if held:
                raise ScriptError(f"--bind {location}: loader= cannot be used with meta=")
            loader = _spelled(options["loader"].strip(), registry.LOADERS, "load")
            given = loaders_arguments if options["loader"] == scripts_loader else ()
            table = registry.table(loader, path or location, schema, given)
            stream = stream_of(table, schema, options, interval)
            stream.decoder.meta = meta
        else:
            stream = files_of(path or location, Decoder(options, [*schema, *held]), interval)
            stream.decoder.meta = meta
        self._metas[id(stream)] = meta
        return stream

    def sink(self, location: str, function: str, arguments: Sequence[str]) -> Sink:
        function = _named(function, _STORERS, plugins.SINKS, "store")
        if function not in _STORERS:
            added: Sink = plugins.make(plugins.SINKS, function, location, arguments)
            return added
        if function in _HBASE:
            from pigstream.connectors.hbase.sink import HBaseSink

            return HBaseSink(self._endpoints.hbase, location, arguments, self._settings)
        if function in registry.STORERS:
            return folders.sink(function, location, arguments, self._settings)
        options = parse_options(
            arguments, (*FORMAT_OPTIONS, "key", "headers", "resend"), "KafkaStorage"
        )
        if path := self._bound(location, options, folders.BIND_OPTIONS):
            return folders.bound(path, options)
        from pigstream.connectors.kafka import sink, writer

        to = self._destinations.setdefault(location, writer.Destination(self._cluster, location))
        return sink.sink(to, format_of(options, self._endpoints, location), options)

    def appended(self, source: Stream | Table) -> Sequence[Member]:
        return self._metas.get(id(source), Meta()).fields

    def console(self, alias: str) -> Sink:
        return Console(alias)

    def has_loader(self, function: str) -> bool:
        return bool(_found(function, _LOADERS) or _found(function, _added(plugins.SOURCES)))

    def has_storer(self, function: str) -> bool:
        return bool(_found(function, _STORERS) or _found(function, _added(plugins.SINKS)))

    def check_binds(self) -> None:
        """Once the script is bound. A misspelt bind would otherwise send a test to production."""
        for location in self._binds.keys() - self._bindable:
            message = f"--bind {location}: the script has no stream or Kafka STORE of that name"
            raise ScriptError(message, suggest(location, self._bindable))
        for stream in self._patterns:
            for topic in filter(stream.matches, self._destinations):
                message = f"the job would read its own output: {stream.name} matches {topic}"
                raise ScriptError(message, "narrow the pattern, or rename the topic")

    @cached_property
    def _cluster(self) -> "Cluster":
        from pigstream.connectors.kafka.cluster import cluster_of

        return cluster_of(self._endpoints)

    def _topics(
        self,
        location: str,
        options: Mapping[str, str],
        schema: Sequence[Member],
        interval: int | None,
    ) -> Stream:
        from pigstream.connectors.kafka import source

        decoder = Decoder(options, schema, format_of(options, self._endpoints, location))
        stream = source.stream(self._cluster, location, decoder, interval)
        if location.startswith("^"):
            self._patterns.append(stream)
        return stream

    def _bound(self, location: str, options: dict[str, str], known: Sequence[str]) -> str | None:
        """The path that the location is bound to, if any. It updates `options` with the bind's."""
        self._bindable.append(location)
        if location not in self._binds:
            return None
        path, *overrides = re.split(r",(?=\s*\w+=)", self._binds[location])
        if not path:
            raise ScriptError(f"--bind {location} has no path")
        replacing = parse_options(overrides, known, f"--bind {location}")
        if replacing.keys() & {"format", "loader"}:
            for option in (*FORMAT_OPTIONS, "loader"):
                options.pop(option, None)
        options.update(replacing)
        return path


def _split_at_loader(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """What follows `loader=NAME` is for that load function."""
    keys = [argument.partition("=")[0].strip() for argument in arguments]
    end = keys.index("loader") + 1 if "loader" in keys else len(keys)
    for key, argument in zip(keys[end:], arguments[end:], strict=True):
        if "=" in argument and key in DECODING_OPTIONS and key not in FORMAT_OPTIONS:
            raise ScriptError(f"{argument!r} must come before {arguments[end - 1]!r}")
    return arguments[:end], arguments[end:]


def _named(function: str, ours: Mapping[str, Sequence[str] | None], group: str, verb: str) -> str:
    """One of ours, or else one that an entry point adds."""
    return _found(function, ours) or _spelled(function, {**_added(group), **ours}, verb)


def _added(group: str) -> dict[str, None]:
    return dict.fromkeys(plugins.installed(group))


def _spelled(function: str, known: Mapping[str, Sequence[str] | None], verb: str) -> str:
    if found := _found(function, known):
        return found
    hint = suggest(function.rpartition(".")[2], known)
    raise ScriptError(f"unknown {verb} function {function}", hint)


def _found(function: str, known: Mapping[str, Sequence[str] | None]) -> str | None:
    package, _, name = function.rpartition(".")
    for candidate, packages in known.items():
        if (not package and name.lower() == candidate.lower()) or (
            name == candidate and (packages is None or package in packages)
        ):
            return candidate
    return None


def _interval(arguments: Sequence[str]) -> int:
    text = arguments[0].strip() if arguments else "="
    if "=" in text or not (interval := parse_duration(f"{text}s" if text.isdigit() else text)):
        hint = "write KafkaEmitter('60'), or use KafkaLoader()"
        raise ScriptError("KafkaEmitter needs the seconds in a batch, which cannot be 0", hint)
    return interval
