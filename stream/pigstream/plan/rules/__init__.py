"""Rewrites that Polars cannot see for itself. Each takes a plan and returns one that means the
same."""

from collections.abc import Callable, Sequence

from pigstream.model.errors import EngineBug
from pigstream.plan.graph import Plan
from pigstream.plan.rules.carry_arrival import carry_arrival
from pigstream.plan.rules.distinct_in_bags import distinct_in_bags
from pigstream.plan.rules.drop_blanks_late import drop_blanks_late
from pigstream.plan.rules.drop_unseen_order import drop_unseen_order
from pigstream.plan.rules.fold_bags import fold_bags
from pigstream.plan.rules.fold_cogroup_sides import fold_cogroup_sides
from pigstream.plan.rules.group_before_join import group_before_join
from pigstream.plan.rules.hold_values import hold_tables, hold_values
from pigstream.plan.rules.maintain_views import maintain_views
from pigstream.plan.rules.mask_nested_filters import mask_nested_filters
from pigstream.plan.rules.name_positions import name_positions
from pigstream.plan.rules.pluck_keys import pluck_keys
from pigstream.plan.rules.probe_views import probe_views
from pigstream.plan.rules.prune_fields import prune_fields
from pigstream.plan.rules.prune_sessions import prune_sessions
from pigstream.plan.rules.repeat_filters import repeat_filters
from pigstream.plan.rules.rework_groups import rework_groups
from pigstream.plan.rules.share_groups import share_groups
from pigstream.plan.rules.skip_matched_rows import skip_matched_rows
from pigstream.plan.rules.skip_outer_group import skip_outer_group
from pigstream.plan.rules.top_k import top_k

Pass = Callable[[Plan], Plan]

RULES: Sequence[Pass] = (
    carry_arrival,
    fold_bags,
    prune_fields,  # drops the bags that nothing reads any more, which the rules below look for
    name_positions,
    drop_unseen_order,
    mask_nested_filters,
    skip_outer_group,
    top_k,
    hold_values,
    skip_matched_rows,
    fold_cogroup_sides,
    maintain_views,
    share_groups,
    probe_views,
    maintain_views,  # a range has changes still, once it is looked up in a side table
    rework_groups,
    hold_tables,
    drop_blanks_late,
    distinct_in_bags,
    group_before_join,
    repeat_filters,
    pluck_keys,
    prune_fields,
    prune_sessions,
    prune_fields,
)

REQUIRED: Sequence[Pass] = (carry_arrival, hold_values, prune_fields)
"""With only these, every range and table is read whole in each batch, which is always right."""


def optimise(plan: Plan, rules: Sequence[Pass] = RULES) -> Plan:
    for rule in rules:
        before, plan = plan, rule(plan)
        if [o.schema for o in plan.outputs] != [o.schema for o in before.outputs]:
            raise EngineBug(f"{rule.__name__} changed the outputs")
        for node in plan.nodes:
            if node.reads().difference(*(input.fields for input in node.inputs)):
                raise EngineBug(f"{rule.__name__} lost a field that {node.origin.alias} reads")
    return plan
