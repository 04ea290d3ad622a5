"""Over and Stitch, with which Pig writes the window functions of SQL."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from pigstream.functions import aggregates
from pigstream.functions.bag_items import ITEM, OWNER, POSITION, bag_type, by_item
from pigstream.functions.bag_operations import field_at
from pigstream.functions.casts import cast
from pigstream.functions.constructors import label
from pigstream.functions.nested import by_column, member_at, pack, pack_item, unpack_item
from pigstream.functions.signatures import mismatch
from pigstream.functions.strings import null_fails
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import Atom, BagOf, Member, Type, form, is_ragged, settled

_TAKES = "a bag, a function's name, and then constants: rows before, rows after and its arguments"
_SIZE = pl.len().over(OWNER).cast(pl.Int64)
_UNBOUNDED = 2**32
_FUNCTIONS = (
    "count sum(TYPE) avg(TYPE) min(TYPE) max(TYPE) row_number first_value last_value lead lag "
    "rank dense_rank percent_rank cume_dist ntile"
)

Change = Callable[[pl.DataFrame], pl.DataFrame]


def _whole_number(call: Call, position: int, default: int | None = None) -> int:
    value = call.constants.get(position) if position < len(call.types) else default
    if type(value) is not int:
        raise mismatch("Over", call.types, _TAKES)
    return value


def _aggregated(name: str, type: BagOf, before: int, after: int) -> tuple[Type, Change]:
    first = member_at(type.members, 0)
    aggregate = aggregates.BUILTINS[name.upper()](Call((BagOf((first,)),)))
    assert isinstance(aggregate, Aggregate)
    value = field_at("Over", ITEM, type.members, 0)
    value = cast(value, first.type, aggregate.parameter or first.type)
    measures = {str(i): measure for i, measure in enumerate(aggregate.measures)}

    def change(items: pl.DataFrame) -> pl.DataFrame:
        lifted = items.select(OWNER, at=POSITION, **{i: m.lift(value) for i, m in measures.items()})
        period, offset = f"{max(before + after + 1, 1)}i", f"{-before - 1}i"
        frames = lifted.rolling("at", period=period, offset=offset, group_by="owner")
        merged = frames.agg(measure.merge(pl.col(i)) for i, measure in measures.items())
        return merged.select(OWNER, item=aggregate.finish(*map(pl.col, measures)))

    return aggregate.type, change


def _ranking(name: str, call: Call, type: BagOf) -> tuple[Type, pl.Expr]:
    positions = [_whole_number(call, i) for i in range(4, max(len(call.types), 5))]
    key = pack([OWNER, *(field_at("Over", ITEM, type.members, i) for i in positions)])
    run = key.rle_id()
    if name == "dense_rank":
        return Atom.INT, (run - pl.when(POSITION == 0).then(run).forward_fill() + 1).cast(pl.Int32)
    ahead = pl.when(run.ne_missing(run.shift())).then(POSITION).forward_fill()
    if name == "rank":
        return Atom.INT, (ahead + 1).cast(pl.Int32)
    return Atom.DOUBLE, ahead / (_SIZE - 1)


def _positional(
    name: str, call: Call, type: BagOf, before: int, after: int
) -> tuple[Type, pl.Expr]:
    first, value = member_at(type.members, 0).type, field_at("Over", ITEM, type.members, 0)

    def value_at(position: pl.Expr, default: pl.Expr | None = None) -> pl.Expr:
        is_inside = position.is_between(0, _SIZE - 1)
        row = pl.when(is_inside).then(pl.int_range(pl.len()) - POSITION + position)
        return pl.when(is_inside).then(value.gather(row)).otherwise(default)

    match name:
        case "row_number":
            return Atom.INT, (POSITION + 1).cast(pl.Int32)
        case "cume_dist":
            return Atom.DOUBLE, (POSITION + 1) / _SIZE
        case "ntile":
            buckets = pl.min_horizontal(_SIZE, _whole_number(call, 4))
            return Atom.INT, (POSITION * buckets // _SIZE + 1).cast(pl.Int32)
        case "first_value":
            return first, value_at(POSITION * 0 if before == _UNBOUNDED else POSITION - before)
        case "last_value":
            return first, value_at(_SIZE - 1 if after == _UNBOUNDED else POSITION + after)
        case "lead" | "lag":
            step = _whole_number(call, 4, 1) * (1 if name == "lead" else -1)
            default = cast(pl.col("default"), call.types[5], first) if call.types[5:] else None
            return first, value_at(POSITION + step, default)
        case "rank" | "dense_rank" | "percent_rank":
            return _ranking(name, call, type)
    raise ScriptError(f"Over has no function {name}", suggest(name, _FUNCTIONS.split()))


def _over(call: Call) -> Kernel:
    type, name = bag_type("Over", call.types[:1], _TAKES), call.constants.get(1)
    if not isinstance(name, str):
        raise mismatch("Over", call.types, _TAKES)
    reach = _whole_number(call, 2, -1), _whole_number(call, 3, 0)
    before, after = (_UNBOUNDED if rows == -1 else rows for rows in reach)
    if found := re.fullmatch(r"count|(sum|avg|min|max)\(\w+\)", name.lower()):
        item, change = _aggregated(found[1] or "count", type, before, after)
    else:
        item, value = _positional(name.lower(), call, type, before, after)

        def change(items: pl.DataFrame) -> pl.DataFrame:
            return items.select(OWNER, item=value)

    result = BagOf((Member(_result_name(call.options, type), item),))

    def build(bag: pl.Expr, *rest: pl.Expr) -> pl.Expr:
        return by_item(bag, result, change, default=rest[-1])

    parameters = (type, *map(settled, call.types[1:]))
    return Kernel("Over", parameters, result, build, null_fails("Over"), label=label("Over", call))


def _result_name(options: Sequence[str], type: BagOf) -> str | None:
    """The option is `type`, `name:type`, or `true` to go by the bag's field."""
    if not options:
        return None
    if options[0].lower() == "true":
        return f"{type.members[0].name}_over"
    return options[0].rpartition(":")[0] or "result"


def _stitch(call: Call) -> Kernel:
    types = [type for type in call.types if isinstance(type, BagOf) and not is_ragged(type.members)]
    if not types or len(types) < len(call.types):
        raise mismatch("Stitch", call.types, "bags that have schemas")
    result = BagOf(tuple(member for type in types for member in type.members))

    def zip_bags(rows: pl.Series) -> pl.Series:
        bags = rows.struct.unnest()
        positions = pl.int_ranges(pl.first().list.len())
        is_whole = pl.all_horizontal(pl.all().is_not_null())
        cut = {name: pl.col(name).list.gather(positions, null_on_oob=True) for name in bags.columns}
        even = bags.select(**{name: pl.when(is_whole).then(bag) for name, bag in cut.items()})
        flat = even.explode(even.columns, empty_as_null=False, keep_nulls=False)
        pairs = zip(flat.columns, types, strict=True)
        item = pack_item(
            [v for name, type in pairs for v in unpack_item(pl.col(name), type.members)]
        )
        items = flat.select(item).to_series()
        return even.select(
            by_item(pl.first(), result, lambda old: old.with_columns(item=items))
        ).to_series()

    def build(*bags: pl.Expr) -> pl.Expr:
        return by_column(pack(bags), zip_bags, form(result))

    return Kernel("Stitch", call.types, result, build, null_fails("Stitch"), label="stitched")


BUILTINS: dict[str, Builtin] = {
    "org.apache.pig.piggybank.evaluation.Over": _over,
    "org.apache.pig.piggybank.evaluation.Stitch": _stitch,
}
