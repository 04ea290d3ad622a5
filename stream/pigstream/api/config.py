"""`pigstream.toml`: what a script needs that its text does not say."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pigstream.language.script import read_text
from pigstream.model.endpoints import DEFAULT_HBASE, DEFAULT_KAFKA, Endpoints
from pigstream.model.errors import ScriptError, suggest
from pigstream.runtime.settings import DEFAULT_STATE
from pigstream.runtime.stores import HBASE, scheme_of

NAME = "pigstream.toml"
OPTIONS = ("kafka", "registry", "hbase", "state", "name", "processes", "max_rejects", "buffer_mb")
_ADDRESS_KEYS = {"kafka": "bootstrap.servers", "registry": "url"}
"""These options may be tables of their clients' own settings, with the address under this key."""


@dataclass(frozen=True)
class Config:
    classes: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    clients: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)


def option(name: str, given: object, config: Config, settings: Mapping[str, str]) -> str | None:
    """From its flag, then the environment, then the file, then the script's SET."""
    if given is not None:
        return str(given)
    return (
        os.environ.get(f"PIGSTREAM_{name.upper()}")
        or (name in _ADDRESS_KEYS and _client(name, config).get(_ADDRESS_KEYS[name]))
        or config.options.get(name)
        or settings.get(f"pigstream.{name}")
    )


def endpoints_of(
    flags: Mapping[str, object], config: Config, settings: Mapping[str, str] = {}
) -> Endpoints:
    """`flags` may give kafka, registry, hbase and state. `settings` are the script's SET keys."""

    def chosen(name: str) -> str | None:
        return option(name, flags.get(name), config, settings)

    if "@" in f"{flags.get('registry')}{settings.get('pigstream.registry')}":
        hint = f"put it in {NAME}, or in PIGSTREAM_REGISTRY_BASIC_AUTH_USER_INFO"
        raise ScriptError("a flag or a script may not hold the registry's password", hint)
    kafka, registry = _client("kafka", config), _client("registry", config)
    kafka.pop("bootstrap.servers", None)
    if url := chosen("registry"):
        registry["url"] = url
    state = chosen("state") or DEFAULT_STATE
    hbase = chosen("hbase") or (state if scheme_of(state) == HBASE else DEFAULT_HBASE)
    return Endpoints(chosen("kafka") or DEFAULT_KAFKA, kafka, registry, hbase)


def _client(name: str, config: Config) -> dict[str, str]:
    """PIGSTREAM_KAFKA_SASL_PASSWORD stands for sasl.password under [kafka], and so on."""
    prefix = f"PIGSTREAM_{name.upper()}_"
    return dict(config.clients.get(name, {})) | {
        key.removeprefix(prefix).lower().replace("_", "."): value
        for key, value in os.environ.items()
        if key.startswith(prefix) and value
    }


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
    nested = [name for name in _ADDRESS_KEYS if isinstance(tables.get(name), dict)]
    clients = {name: _settings(path, name, tables.pop(name)) for name in nested}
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
    targets = {name: _target(path, name, target) for name, target in classes.items()}
    return Config(targets, options, clients)


def _settings(path: Path, name: str, table: object) -> dict[str, str]:
    settings = {}
    for key, value in _dotted(table).items():
        if not isinstance(value, str | int | float):
            raise ScriptError(f"{path}: {key} under [{name}] must be text, a number or a boolean")
        settings[key] = str(value).lower() if isinstance(value, bool) else str(value)
        if key.endswith(".location") and value not in ("", "probe"):
            settings[key] = str(path.parent.absolute() / settings[key])
    return settings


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
