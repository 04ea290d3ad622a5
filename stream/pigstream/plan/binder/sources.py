"""LOAD from a connector, and the batch interval that the script and its sources ask for."""

import re
from collections.abc import Mapping, Sequence

from pigstream.functions.casts.checked import checked_cast
from pigstream.language import syntax as s
from pigstream.model.connectors import Connectors, Described, Stream, Table, Wanted
from pigstream.model.errors import ScriptError, located, suggest
from pigstream.model.options import format_duration, parse_duration
from pigstream.model.types import Atom, Field, Member, Ragged, members_of
from pigstream.plan import expressions as e
from pigstream.plan.binder.relation import Context, Relation, with_fields
from pigstream.plan.binder.steps import ALWAYS, Steps
from pigstream.plan.nodes import Load

DEFAULT_INTERVAL = 1000
MOST_BATCH_ROWS = 10**12


def _members(syntax: s.Load) -> list[Member]:
    declared = [Member(field.name, field.type or Atom.BYTES) for field in syntax.declared or ()]
    return declared or [Member(None, Ragged(Atom.BYTES))]


def find_source(connectors: Connectors, syntax: s.Load, using: s.Using) -> Stream | Table:
    with located(using.place):
        return connectors.source(syntax.location, using.function, using.arguments, _members(syntax))


def bind_load(
    context: Context, syntax: s.Load, source: Stream | Table, appended: Sequence[Member]
) -> Relation:
    with located(syntax.using.place):
        own = source.schema() if isinstance(source, Described) else None
    fields = [Field(member.name, member.type) for member in own or _members(syntax)]
    checks = [None if own else checked_cast(Atom.VARIANT, f.type, context.settings) for f in fields]
    read = [Field(f.name, Atom.VARIANT) if c else f for f, c in zip(fields, checks, strict=True)]
    outputs = tuple((f, Wanted(f.column, i, f.name, f.type)) for i, f in enumerate(read))
    metas = [Field(member.name, member.type) for member in appended]
    outputs += tuple((f, Wanted(f.column, None, f.name, f.type, meta=True)) for f in metas)
    steps = Steps(context, Load(context.origin, (), source, outputs))
    for i, check in enumerate(checks):
        if check:
            (cast,) = steps.fields_for([steps.apply(check, [e.column(read[i])], ALWAYS)])
            fields[i] = cast.named(read[i].name)
    loaded = context.made(steps.node, fields)
    if own and syntax.declared:
        with located(syntax.using.place):
            loaded = _as_declared(context, syntax, loaded)
    return context.made(loaded.node, [*loaded.schema, *metas]) if metas else loaded


def _as_declared(context: Context, syntax: s.Load, loaded: Relation) -> Relation:
    """AS renames the fields of a loader that has a schema, and casts those that it gives a type."""
    declared = syntax.declared or ()
    if len(declared) != len(loaded.schema):
        has = ", ".join(map(str, members_of(loaded.schema)))
        message = f"AS has {len(declared)} fields, and {syntax.location} has {len(loaded.schema)}"
        raise ScriptError(message, f"it has {has}")
    values = [
        value
        if field.type in (None, Atom.BYTES)
        else e.relabel(e.cast(value, field.type), field.type)
        for value, field in zip(loaded.row, declared, strict=True)
    ]
    node, fields = with_fields(loaded.node, context.origin, values)
    return context.made(node, [f.named(d.name) for f, d in zip(fields, declared, strict=True)])


def batch_interval(settings: Sequence[s.Set], sources: Mapping[s.Load, Stream | Table]) -> int:
    """Keys that do not start with `batch.` are Hadoop's or Pig's, and change nothing here."""
    interval = None
    for setting in settings:
        with located(setting.place):
            if setting.key == "batch.interval":
                if not (interval := parse_duration(setting.value)):
                    raise ScriptError("the batch interval cannot be 0")
            elif setting.key.lower().startswith("batch") and setting.key != "batch.rows":
                hint = suggest(setting.key, ["batch.interval", "batch.rows"])
                raise ScriptError(f"unknown setting {setting.key}", hint)
    for load, source in sources.items():
        if isinstance(source, Stream) and source.interval:
            if interval not in (None, source.interval):
                asked = f"{format_duration(source.interval)} here and {format_duration(interval)}"
                message = f"the batch interval is {asked} elsewhere"
                raise ScriptError(message, "a job has one interval", load.using.place)
            interval = source.interval
    return interval or DEFAULT_INTERVAL


def batch_rows(settings: Sequence[s.Set], sources: Mapping[s.Load, Stream | Table]) -> int | None:
    if not (given := [setting for setting in settings if setting.key == "batch.rows"]):
        return None
    text, place = given[-1].value.strip(), given[-1].place
    if not re.fullmatch("[0-9]{1,13}", text) or not 0 < int(text) <= MOST_BATCH_ROWS:
        hint = f"write a whole number from 1 to {MOST_BATCH_ROWS:,}, as in SET batch.rows 1000;"
        raise ScriptError(f"batch.rows cannot be {text!r}", hint, place)
    if any(setting.key == "batch.interval" for setting in settings) or any(
        isinstance(source, Stream) and source.interval for source in sources.values()
    ):
        hint = "remove batch.rows, or else batch.interval and KafkaEmitter's seconds"
        raise ScriptError("batches are cut by rows or by an interval, not both", hint, place)
    return int(text)
