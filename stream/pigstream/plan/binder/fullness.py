"""WINDOW_FULL, which is a scalar of a relation that has one row whenever its range is read."""

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError
from pigstream.model.types import Atom, Field
from pigstream.plan import expressions as e
from pigstream.plan import nodes as n
from pigstream.plan.binder.relation import Context
from pigstream.plan.graph import walk


def window_full(context: Context, node: n.Node, arguments: list[e.Expr]) -> tuple[n.Node, e.Expr]:
    """The rows to use it on, and its value."""
    match arguments:
        case [e.Literal(value=str(alias))]:
            relation = context.relation(s.Alias(context.origin.place, alias))
        case _:
            raise ScriptError("WINDOW_FULL takes an alias in quotes", "as in WINDOW_FULL('past')")
    ranges = [source for source in walk([relation.node]) if isinstance(source, n.Range)]
    if len(ranges) != 1:
        hint = "name a LOAD with WindowStore or WindowHbaseStore"
        raise ScriptError(f"{alias} does not come from one range", hint)
    (range,), full, copy = ranges, Field(None, Atom.BOOLEAN), Field(None, Atom.BOOLEAN)
    ends = range.first, range.last, range.every
    source = n.Fullness(range.origin, (), range.name, ((full, "full"),), *ends)
    known = e.operate("is not null", e.column(copy))  # it is not, until an EVERY is first read
    scalar = n.Scalar(context.origin, (node, source), alias, full, copy)
    return scalar, e.operate("and", known, e.column(copy))
