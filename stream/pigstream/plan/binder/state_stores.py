"""STORE into named state, with each of the four functions that keep it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pigstate import FOREVER
from pigstate.sessions import TIME
from pigstream.functions.aggregates import COUNT_STAR
from pigstream.functions.event_times import event_time
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, located
from pigstream.model.options import choice, key_positions, parse_options
from pigstream.model.types import Atom, Field, Schema, public_names
from pigstream.plan import expressions as e
from pigstream.plan.binder.expressions import Rows
from pigstream.plan.binder.ranges import in_batches, timed
from pigstream.plan.binder.relation import Context, shared_type
from pigstream.plan.binder.steps import ALWAYS
from pigstream.plan.nodes import Fold, Group, StoreSessions, StoreState, StoreTable, StoreWindow

ROWS, COUNTS, TABLE, SESSIONS = "WindowStore", "WindowHbaseStore", "StateStore", "SessionStore"
_OPTIONS = {
    ROWS: ["retain"],
    COUNTS: ["retain"],
    TABLE: ["key", "ttl", "delete"],
    SESSIONS: ["key", "gap", "time", "timeformat", "max"],
}


@dataclass(frozen=True)
class Use:
    function: str
    options: Mapping[str, str]

    @property
    def deletes(self) -> bool:
        return choice(self.options, "delete", ["false", "true"]) == "true"


def state_use(using: s.Using) -> Use | None:
    """None if this is some other load or store function."""
    name = using.function.rpartition(".")[2].lower()
    function = next((f for f in _OPTIONS if f.lower() == name), None)
    if function is None:
        return None
    arguments = using.arguments
    if function == COUNTS and arguments and "=" not in arguments[0]:
        arguments = arguments[1:]  # the column family, which does not change the rows
    with located(using.place):
        return Use(function, parse_options(arguments, _OPTIONS[function], function))


def bind_first(context: Context, syntax: s.Store, use: Use) -> StoreState:
    """The STORE that gives a state its schema and options."""
    rows, options = Rows(context, context.relation(syntax.input)), use.options
    schema, name = _written(rows, use), syntax.location.strip()
    columns = tuple(f"field:{public}" for public in public_names(schema))
    with located(syntax.using.place):
        positions = key_positions(schema, options["key"]) if "key" in options else ()
        key = tuple(columns[position] for position in positions)
        if use.function == SESSIONS:
            gap, longest = _session_lengths(context, options)
            schema, columns = (*schema, _row_time(rows, options)), (*columns, TIME)
        common = (context.origin, (rows.node,), schema, name, use.function, columns, key)
        if use.function == SESSIONS:
            return StoreSessions(*common, gap, longest)
        if use.function == TABLE:
            return StoreTable(*common, _ttl(context, options))
        retain = -(-timed(context, options.get("retain", "0")) // context.interval)
        return StoreWindow(*common, use.function == COUNTS, retain)


def bind_further(
    context: Context, syntax: s.Store, use: Use, first: StoreState, options: Mapping[str, str]
) -> StoreState:
    """Another STORE into the same state. `options` are the first one's."""
    rows = Rows(context, context.relation(syntax.input))
    schema, columns = _written(rows, use), first.columns
    if use.deletes:
        if not first.key:
            raise ScriptError(f"delete=true needs {first.name} to have a key=")
        positions = key_positions(schema, use.options.get("key", options["key"]))
        schema, columns = tuple(schema[position] for position in positions), first.key
    elif use.function == SESSIONS:
        schema = (*schema, _row_time(rows, options))
    for option, value in use.options.items():
        if option != "delete" and not (use.deletes and option == "key"):
            check_option(first.name, option, value, options)
    fields = rows.fields_for(_conformed(schema, [first.stored[c] for c in columns], first))
    node = replace(
        first, origin=context.origin, inputs=(rows.node,), schema=fields, columns=columns
    )
    return replace(node, deletes=True) if isinstance(node, StoreTable) and use.deletes else node


def check_option(name: str, option: str, value: str, stored: Mapping[str, str]) -> None:
    if value.replace(" ", "") != stored.get(option, "").replace(" ", ""):
        was = f"{option}={stored[option]}" if option in stored else f"no {option}="
        raise ScriptError(f"{name} is stored with {was}", "a state has one set of options")


def _written(rows: Rows, use: Use) -> Schema:
    """WindowHbaseStore is sugar: it counts rows by their first field."""
    if use.function != COUNTS:
        return rows.relation.schema
    (key,) = rows.fields_for([e.value_at(rows.relation.row, 0)])
    count = Fold(Field("count", Atom.LONG), COUNT_STAR, e.TRUE)
    rows.node = Group(rows.context.origin, (rows.node,), "group", (key,), (count,))
    return key.named("key"), count.output


def _conformed(schema: Schema, stored: Sequence[Field], first: StoreState) -> list[e.Expr]:
    where = f"line {first.origin.place.line} stores into {first.name}"
    if len(schema) != len(stored):
        raise ScriptError(f"this has {len(schema)} fields for the {len(stored)} that {where}")
    for own, field in zip(schema, stored, strict=True):
        if shared_type([own.type, field.type], f"this and what {where}") != field.type:
            message = f"{field.name} is {own.type} here, and {field.type} where {where}"
            raise ScriptError(message, "cast one to the other's type")
    return [e.cast(e.column(own), field.type) for own, field in zip(schema, stored, strict=True)]


def _ttl(context: Context, options: Mapping[str, str]) -> int:
    if "ttl" not in options:
        return FOREVER
    if not (ttl := in_batches(context, options["ttl"].strip())):
        raise ScriptError("ttl cannot be 0", "leave it out to keep rows until they are deleted")
    return ttl


def _session_lengths(context: Context, options: Mapping[str, str]) -> tuple[int, int | None]:
    if not {"key", "gap"} <= options.keys():
        raise ScriptError("SessionStore needs key= and gap=", "as in ('key=user', 'gap=30m')")
    lengths = {name: timed(context, options[name]) for name in ("gap", "max") if name in options}
    for name, length in lengths.items():
        if not length:
            raise ScriptError(f"{name} cannot be 0")
    return lengths["gap"], lengths.get("max")


def _row_time(rows: Rows, options: Mapping[str, str]) -> Field:
    if "time" in options:
        position, *others = key_positions(rows.relation.schema, options["time"], "time")
        if others:
            raise ScriptError("time= takes one field", "join a date and a time in a FOREACH first")
        field = rows.relation.schema[position]
        kernel = event_time(field.name or f"${position}", field.type, options.get("timeformat"))
        time = rows.apply(kernel, [e.column(field)], ALWAYS)
    elif "timeformat" in options:
        raise ScriptError("timeformat= needs time=, to say which field it is for")
    else:
        next_batch = e.operate("+", e.BatchId(Atom.LONG, ()), e.Literal(Atom.LONG, (), 1))
        time = e.operate("*", next_batch, e.Literal(Atom.LONG, (), rows.context.interval))
    return rows.fields_for([time])[0]
