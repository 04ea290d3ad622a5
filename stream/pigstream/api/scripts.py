import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TypeVar

from pigstream.api.config import OPTIONS, Config, endpoints_of, option, read_config
from pigstream.language import syntax as s
from pigstream.language.macros import expand
from pigstream.language.parameters import substitute
from pigstream.language.parser import parse
from pigstream.language.script import Script, read_text
from pigstream.model.errors import JobError, Place, ScriptError, suggest
from pigstream.runtime.once import run_once
from pigstream.runtime.program import Program, Recipe
from pigstream.runtime.settings import DEFAULT_BUFFER_MB, DEFAULT_STATE, Settings, Until

StrPath = str | PathLike[str]
Number = TypeVar("Number", int, float)

_CLIENTS_OPTION = re.compile(
    r"(?i)Kafka(?:Loader|Emitter|Storage)\s*\([^;()]*'\s*((?:sasl|ssl|security|basic)\.[\w.]+)\s*="
)


def compile_script(
    script: StrPath | Script,
    *,
    params: Mapping[str, object] | None = None,
    properties: Mapping[str, str] | None = None,
    bind: Mapping[str, StrPath] | None = None,
    kafka: str | None = None,
    registry: str | None = None,
    hbase: str | None = None,
    config: StrPath | None = None,
) -> Program:
    """Check and plan a script. It runs no command, but does load the script's UDF files."""
    text = _substituted(script, params)
    flags = {"kafka": kafka, "registry": registry, "hbase": hbase}
    return _compile(text, properties or {}, bind or {}, flags, _config(config, text))


def run(
    script: StrPath | Script,
    *,
    params: Mapping[str, object] | None = None,
    properties: Mapping[str, str] | None = None,
    bind: Mapping[str, StrPath] | None = None,
    kafka: str | None = None,
    registry: str | None = None,
    hbase: str | None = None,
    state: StrPath | None = None,
    name: str | None = None,
    until_caught_up: bool = False,
    drain: bool = False,
    processes: int | None = None,
    max_rejects: float | None = None,
    buffer_mb: float | None = None,
    stop_on_failure: bool = False,
    config: StrPath | None = None,
    stop: threading.Event | None = None,
    on_stream: Callable[[threading.Event], None] | None = None,
) -> Counter[str]:
    """Run a script as `pigstream run` does, until it ends or `stop` is set.

    `on_stream` is given that event once the script is known to have a stream.
    Returns counts of a stream's rows: read, written, late, missed, rejected and tombstones.
    """
    if until_caught_up and drain:
        raise JobError("--until-caught-up pauses the stream and --drain ends it: choose one")
    text = _substituted(script, params)
    configured = _config(config, text)
    flags = {"kafka": kafka, "registry": registry, "hbase": hbase, "state": state}
    program = _compile(text, properties or {}, bind or {}, flags, configured)

    def chosen(key: str, given: object) -> str | None:
        return option(key, given, configured, program.settings)

    processes = _number(int, "--processes", chosen("processes", processes))
    if processes is not None and processes < 1:
        raise JobError("--processes must be at least 1")
    share = _number(float, "--max-rejects", chosen("max_rejects", max_rejects) or "0.5")
    if share is None or not 0 <= share <= 1:
        raise JobError("--max-rejects is a share of the rows, from 0 to 1")
    buffer = _number(float, "--buffer-mb", chosen("buffer_mb", buffer_mb))
    if buffer is not None and not 0 < buffer < 1e9:
        raise JobError("--buffer-mb is a number of megabytes, above 0")
    settings = Settings(
        chosen("name", name) or None,
        chosen("state", state) or DEFAULT_STATE,
        Until.CAUGHT_UP if until_caught_up else Until.DRAINED if drain else Until.STOPPED,
        processes,
        share,
        buffer=int((buffer or DEFAULT_BUFFER_MB) * 2**20),
        stop_on_failure=stop_on_failure,
    )
    stop = stop or threading.Event()
    if not program.plan.streams:
        run_once(program, settings, stop)
        return Counter()
    from pigstream.runtime import jobs  # a script with no stream need not wait for this

    if on_stream:
        on_stream(stop)
    return jobs.run(program, settings, stop)


def _substituted(script: StrPath | Script, params: Mapping[str, object] | None) -> Script:
    if isinstance(script, Script):
        return script
    values = {name: str(value) for name, value in (params or {}).items()}
    return substitute(fspath(script), read_text(Path(script)), values)


def _config(given: StrPath | None, script: Script) -> Config:
    return read_config(Path(given) if given else None, Path(script.file).parent)


def _compile(
    script: Script,
    properties: Mapping[str, str],
    bind: Mapping[str, StrPath],
    flags: Mapping[str, object],
    config: Config,
) -> Program:
    script = expand(script, properties)
    if found := _CLIENTS_OPTION.search(script.text):
        raise _not_for_scripts(script, found[1])
    prelude = [s.Set(Place("-D", 1, 1, f"{k}={v}"), k, v) for k, v in properties.items()]
    ours = {}
    for setting in (*prelude, *(parse(script) if "pigstream." in script.text else ())):
        if isinstance(setting, s.Set) and setting.key.startswith("pigstream."):
            if setting.key not in (known := [f"pigstream.{name}" for name in OPTIONS]):
                if setting.key.startswith(("pigstream.kafka.", "pigstream.registry.")):
                    raise _not_for_scripts(script, setting.key)
                hint = suggest(setting.key, known)
                raise ScriptError(f"unknown setting {setting.key}", hint, setting.place)
            ours[setting.key] = setting.value
    binds = {name: fspath(to) for name, to in bind.items()}
    endpoints = endpoints_of(flags, config, ours)
    return Program(Recipe(script, endpoints, binds, classes=config.classes, prelude=prelude))


def _not_for_scripts(script: Script, key: str) -> ScriptError:
    """It has no place, since that would quote the line, which may hold a password."""
    hint = "put it in pigstream.toml or the environment"
    return ScriptError(f"{script.file}: a script cannot set {key}", hint)


def _number(kind: type[Number], flag: str, text: str | None) -> Number | None:
    try:
        return None if text is None else kind(text)
    except ValueError:
        raise JobError(f"{flag} cannot be {text!r}", "give a number") from None
