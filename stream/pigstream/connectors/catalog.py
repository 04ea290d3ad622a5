"""Load and store functions by name, and `--bind`, which swaps a topic for files."""

import re
from collections.abc import Mapping, Sequence

from pigstream.connectors.console import Console
from pigstream.connectors.decoding import DECODING_OPTIONS, Decoder
from pigstream.connectors.files.sink import FolderSink
from pigstream.connectors.files.stream import FileStream
from pigstream.connectors.formats import FORMAT_OPTIONS, format_of
from pigstream.connectors.storage import registry
from pigstream.connectors.storage.by_name import storer_of
from pigstream.model.connectors import Sink, Stream, Table
from pigstream.model.errors import ScriptError, suggest, unsupported
from pigstream.model.options import choice, parse_duration, parse_options
from pigstream.model.types import Member

_WINDOWS = ("WindowStore", "WindowHbaseStore")  # the planner's own, listed here for suggestions
_STREAMS = ("KafkaLoader", "KafkaEmitter", "FileStream")
# Each name's Java packages. Our streaming functions have none, and answer to any.
_LOADERS = dict.fromkeys((*_STREAMS, *_WINDOWS)) | registry.LOADERS
_STORERS = dict.fromkeys(("KafkaStorage", *_WINDOWS)) | registry.STORERS


class Catalog:
    def __init__(
        self, kafka: str, binds: Mapping[str, str], settings: Mapping[str, str] = {}
    ) -> None:
        """Each bind maps a location to `PATH[,OPTION...]`. `settings` are the script's SET keys."""
        self._settings = settings
        self._kafka = kafka
        self._binds = binds
        self._bindable: list[str] = []

    def source(
        self, location: str, function: str, arguments: Sequence[str], schema: Sequence[Member]
    ) -> Stream | Table:
        function = _spelled(function, _LOADERS, "load")
        if function in registry.LOADERS:
            return registry.table(function, location, schema, arguments)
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
        from pigstream.connectors.kafka import source  # Kafka's client is slow to import

        decoder = Decoder(options, schema, live=True)
        return source.stream(self._kafka, location, decoder, interval, starts_at_end)

    def sink(self, location: str, function: str, arguments: Sequence[str]) -> Sink:
        if (function := _spelled(function, _STORERS, "store")) in registry.STORERS:
            storer = registry.storer(function, location, arguments, self._settings)
            return FolderSink(location, storer)
        options = parse_options(arguments, (*FORMAT_OPTIONS, "key", "resend"), "KafkaStorage")
        if path := self._bound(location, options, FORMAT_OPTIONS):
            return FolderSink(path, storer_of(options))
        resend = choice(options, "resend", ["false", "true"]) == "true"
        from pigstream.connectors.kafka import sink

        return sink.sink(self._kafka, location, format_of(options), options.get("key"), resend)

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
            for option in FORMAT_OPTIONS:
                options.pop(option, None)
        options.update(replacing)
        return path


def _spelled(function: str, known: Mapping[str, Sequence[str] | None], verb: str) -> str:
    package, _, name = function.rpartition(".")
    for candidate, packages in known.items():
        if (not package and name.lower() == candidate.lower()) or (
            name == candidate and (packages is None or package in packages)
        ):
            return candidate
    raise ScriptError(f"unknown {verb} function {function}", suggest(name, known))


def _interval(arguments: Sequence[str]) -> int:
    text = arguments[0].strip() if arguments else "="
    if "=" in text or not (interval := parse_duration(f"{text}s" if text.isdigit() else text)):
        hint = "write KafkaEmitter('60'), or use KafkaLoader()"
        raise ScriptError("KafkaEmitter needs the seconds in a batch, which cannot be 0", hint)
    return interval
