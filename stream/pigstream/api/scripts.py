import threading
from collections import Counter
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path

from pigstream.api.config import read_config
from pigstream.language.parameters import substitute
from pigstream.language.script import read_text
from pigstream.model.errors import JobError, unsupported
from pigstream.runtime import jobs
from pigstream.runtime.program import Program, Recipe
from pigstream.runtime.settings import DEFAULT_KAFKA, DEFAULT_STATE, Settings, Until

StrPath = str | PathLike[str]


def compile_script(
    script: StrPath,
    *,
    params: Mapping[str, object] | None = None,
    bind: Mapping[str, StrPath] | None = None,
    kafka: str = DEFAULT_KAFKA,
    config: StrPath | None = None,
) -> Program:
    """Check and plan a script. It reads no data, but does load the script's UDF files."""
    values = {name: str(value) for name, value in (params or {}).items()}
    text = substitute(fspath(script), read_text(Path(script)), values)
    binds = {name: fspath(to) for name, to in (bind or {}).items()}
    classes = read_config(Path(config) if config else None, Path(script).parent).classes
    return Program(Recipe(text, kafka, binds, classes=classes))


def run(
    script: StrPath,
    *,
    params: Mapping[str, object] | None = None,
    bind: Mapping[str, StrPath] | None = None,
    kafka: str = DEFAULT_KAFKA,
    state: StrPath = DEFAULT_STATE,
    name: str | None = None,
    until_caught_up: bool = False,
    drain: bool = False,
    processes: int | None = None,
    max_rejects: float = 0.5,
    config: StrPath | None = None,
    stop: threading.Event | None = None,
) -> Counter[str]:
    """Run a script as `pigstream run` does, until it ends or `stop` is set.

    Returns counts of a stream's rows: read, written, late, missed, rejected and tombstones.
    """
    if until_caught_up and drain:
        raise JobError("--until-caught-up pauses the stream and --drain ends it: choose one")
    if processes is not None and processes < 1:
        raise JobError("--processes must be at least 1")
    if not 0 <= max_rejects <= 1:
        raise JobError("--max-rejects is a share of the rows, from 0 to 1")
    until = Until.CAUGHT_UP if until_caught_up else Until.DRAINED if drain else Until.STOPPED
    settings = Settings(name or None, state_folder(state), until, processes, max_rejects)
    program = compile_script(script, params=params, bind=bind, kafka=kafka, config=config)
    return jobs.run(program, settings, stop or threading.Event())


def state_folder(state: StrPath) -> Path:
    if "://" in fspath(state):
        raise unsupported(f"keeping state at {fspath(state).partition('://')[0]}://")
    return Path(state)
