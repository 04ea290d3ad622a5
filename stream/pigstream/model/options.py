"""The `'key=value'` arguments of load and store functions, and durations."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pigstream.model.errors import ScriptError, suggest
from pigstream.model.types import Schema, is_ragged, public_names

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
LONGEST_MS = 36_500 * _UNITS["d"]


def parse_options(arguments: Iterable[str], known: Sequence[str], owner: str) -> dict[str, str]:
    options = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        key = key.strip()
        listing = f"{owner} takes {', '.join(f'{k}=' for k in known)}"
        if not equals:
            raise ScriptError(f"{argument!r} is not of the form 'key=value'", listing)
        if key not in known:
            raise ScriptError(f"unknown option {key!r}", listing)
        if key in options:
            raise ScriptError(f"the option {key!r} is given twice")
        options[key] = value
    return options


def choice(options: Mapping[str, str], key: str, choices: Sequence[str]) -> str:
    """The option's value, which defaults to the first choice."""
    value = options.get(key, choices[0]).strip().lower()
    if value not in choices:
        raise ScriptError(f"{key} cannot be {options[key]!r}", suggest(value, choices))
    return value


def key_positions(schema: Schema, names: str, option: str = "key") -> list[int]:
    """Of the fields in a list such as `a,b`."""
    public, positions = public_names(schema), []
    for name in map(str.strip, names.split(",")):
        found = (i for i, f in enumerate(schema) if name in (f.name, public[i], f"${i}"))
        if (position := next(found, None)) is None or is_ragged(schema):
            hint = "name the fields with AS" if is_ragged(schema) else suggest(name, public)
            raise ScriptError(f"{option}={name} is not a field of this relation", hint)
        positions.append(position)
    return list(dict.fromkeys(positions))


def parse_duration(text: str) -> int:
    """In milliseconds."""
    match = re.fullmatch(r"0|([0-9]{1,15})\s*(ms|s|m|h|d)", text.strip())
    if not match:
        hint = "write a whole number and a unit (ms, s, m, h or d), such as 10s"
        raise ScriptError(f"{text!r} is not a duration", hint)
    milliseconds = int(match[1]) * _UNITS[match[2]] if match[1] else 0
    if milliseconds > LONGEST_MS:
        raise ScriptError(f"{text!r} is longer than the limit of 100 years")
    return milliseconds


def format_duration(milliseconds: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if milliseconds % size == 0)
    return f"{milliseconds // _UNITS[unit]}{unit}"


def format_batch(interval: int, rows: int | None) -> str:
    return f"{rows:,} rows" if rows else format_duration(interval)
