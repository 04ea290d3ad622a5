"""`pigstream.toml`: what a script needs that its text does not say."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pigstream.language.script import read_text
from pigstream.model.errors import ScriptError, suggest

NAME = "pigstream.toml"
OPTIONS = ("kafka", "hbase", "state", "name", "processes", "max_rejects")


@dataclass(frozen=True)
class Config:
    classes: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)


def option(name: str, given: object, config: Config, settings: Mapping[str, str]) -> str | None:
    """From its flag, then the environment, then the file, then the script's SET."""
    if given is not None:
        return str(given)
    return (
        os.environ.get(f"PIGSTREAM_{name.upper()}")
        or config.options.get(name)
        or settings.get(f"pigstream.{name}")
    )


def read_config(given: Path | None, script_folder: Path) -> Config:
    """The file given, or else the one in the current folder, or else the one beside the script."""
    given = given or (Path(named) if (named := os.environ.get("PIGSTREAM_CONFIG")) else None)
    found = (path for path in (Path(NAME), script_folder / NAME) if path.is_file())
    if (path := given or next(found, None)) is None:
        return Config()
    try:
        tables = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ScriptError(f"{path} is not TOML: {error}") from None
    classes = _dotted(tables.pop("classes", {}))
    for key, value in tables.items():
        if key not in OPTIONS:
            raise ScriptError(
                f"{path} has an unknown key {key}", suggest(key, [*OPTIONS, "classes"])
            )
        if not isinstance(value, str | int | float):
            raise ScriptError(f"{path}: {key} must be text or a number")
    options = {key: str(value) for key, value in tables.items()}
    if "://" not in options.get("state", "://"):
        options["state"] = str(path.parent / options["state"])
    return Config({name: _target(path, name, target) for name, target in classes.items()}, options)


def _dotted(table: object, prefix: str = "") -> dict[str, object]:
    """To TOML, a name with dots and no quotes is a nest of tables."""
    if not isinstance(table, dict):
        return {prefix[:-1]: table}
    return {k: v for key in table for k, v in _dotted(table[key], f"{prefix}{key}.").items()}


def _target(path: Path, name: str, target: object) -> str:
    if not (name and isinstance(target, str)):
        hint = 'under [classes], write "com.example.Clean" = "udfs.py:clean"'
        raise ScriptError(f"{path}: the binding of {name or 'classes'} is not text", hint)
    file, colon, attribute = target.rpartition(":")
    return f"{path.parent.absolute() / file}{colon}{attribute}" if file.endswith(".py") else target
