"""The options that the planner takes from any load or store function: `refresh=` and `emit=`."""

from collections.abc import Mapping
from dataclasses import replace

from pigstream.language import syntax as s
from pigstream.model.connectors import Stream, Table
from pigstream.model.errors import ScriptError, located
from pigstream.model.options import choice, key_positions, parse_duration, parse_options
from pigstream.model.types import Schema
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Load, Node, Refreshed
from pigstream.plan.spelling import digest, spell_type


def take_refresh(using: s.Using) -> tuple[s.Using, int | None]:
    """The function without it, and how many milliseconds it gives."""
    with located(using.place):
        using, options = _taken(using, "refresh")
        if options and not parse_duration(options["refresh"]):
            raise ScriptError("refresh cannot be 0", "leave it out to read the table once")
        return using, parse_duration(options["refresh"]) if options else None


def with_refreshes(plan: Plan, refreshes: Mapping[int, tuple[s.Using, int]]) -> Plan:
    """`refreshes` are by the ids of their sources. Without a stream, a table is read once."""

    def refreshed(node: Node) -> Node:
        if not isinstance(node, Load) or id(node.source) not in refreshes:
            return node
        using, refresh = refreshes[id(node.source)]
        if isinstance(source := node.source, Stream):
            raise ScriptError("refresh= is for a side table, not a stream", place=using.place)
        return _refreshed(node, source, using, refresh)

    return plan.rewritten(refreshed) if refreshes and plan.streams else plan


def _refreshed(load: Load, source: Table, using: s.Using, refresh: int) -> Node:
    wanted = tuple(replace(field, column=f"${i}") for i, field in enumerate(load.wanted))
    how = digest(using.function, *using.arguments, *((w.name, spell_type(w.type)) for w in wanted))
    outputs = tuple(zip(load.fields, (field.column for field in wanted), strict=True))
    name = f"{source.name}/{how}"
    return Refreshed(load.origin, (), name, outputs, source=source, wanted=wanted, refresh=refresh)


def emitted_key(using: s.Using, schema: Schema) -> Schema:
    """Empty unless only changes are to be written."""
    with located(using.place):
        if choice(_taken(using, "emit")[1], "emit", ["all", "changes"]) == "all":
            return ()
        if not (options := _taken(using, "key")[1]):
            raise ScriptError("emit=changes needs a key", "add 'key=FIELD', unique in each batch")
        return tuple(schema[position] for position in key_positions(schema, options["key"]))


def without_emit(using: s.Using) -> s.Using:
    """On Kafka the key is the records' too."""
    with located(using.place):
        using, options = _taken(using, "emit")
        on_kafka = using.function.lower().endswith("kafkastorage")
        return _taken(using, "key")[0] if options and not on_kafka else using


def _taken(using: s.Using, option: str) -> tuple[s.Using, dict[str, str]]:
    ours = [a for a in using.arguments if "=" in a and a.partition("=")[0].strip() == option]
    rest = tuple(argument for argument in using.arguments if argument not in ours)
    return replace(using, arguments=rest), parse_options(ours, [option], using.function)
