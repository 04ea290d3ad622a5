"""Each statement that makes a relation from others, and its binder."""

from pigstream.language import syntax as s
from pigstream.model.errors import EngineBug
from pigstream.plan.binder import cubes, foreach, grouping, joining, ordering, pipes
from pigstream.plan.binder.blocks import Block
from pigstream.plan.binder.relation import Context, Relation


def bind_operator(context: Context, syntax: s.Relation) -> Relation:
    match syntax:
        case s.Foreach() if syntax.block:
            return foreach.generate(Block(context, syntax, bind_operator), syntax)
        case s.Assert():
            return foreach.bind_assert(context, syntax)
        case s.Sample():
            return foreach.bind_sample(context, syntax)
        case s.Rank():
            return ordering.bind_rank(context, syntax)
        case s.Cube():
            return cubes.bind_cube(context, syntax)
        case s.Stream():
            return pipes.bind_stream(context, syntax)
        case s.Foreach():
            return foreach.bind_foreach(context, syntax)
        case s.Filter():
            return foreach.bind_filter(context, syntax)
        case s.Group():
            return grouping.bind_group(context, syntax)
        case s.Distinct():
            return grouping.bind_distinct(context, syntax)
        case s.Join():
            return joining.bind_join(context, syntax)
        case s.Cross():
            return joining.bind_cross(context, syntax)
        case s.Union():
            return joining.bind_union(context, syntax)
        case s.Order():
            return ordering.bind_order(context, syntax)
        case s.Limit():
            return ordering.bind_limit(context, syntax)
    raise EngineBug(f"cannot bind {syntax}")
