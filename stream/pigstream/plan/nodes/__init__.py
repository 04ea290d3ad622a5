"""Plan nodes: immutable, compared by identity, and each sure of its own fields.

Names belong to the binder. A node sees only fields, so a statement that just renames or reorders
makes no node, and a field that passes through a node keeps its id.
"""

from pigstream.plan.nodes.base import Cadence, Node, Origin
from pigstream.plan.nodes.ends import ARRIVAL, Load, Output, Range, Store, StoreWindow
from pigstream.plan.nodes.keyed import Attach, Fold, Gather, Group, Join, Lookup, View
from pigstream.plan.nodes.rowwise import ROW_WISE, CallUdf, Check, Draw, Filter, Flatten, Project
from pigstream.plan.nodes.whole import Channel, Limit, Order, Pipe, Rank, Scalar, Union

__all__ = [
    "ARRIVAL",
    "ROW_WISE",
    "Attach",
    "Cadence",
    "CallUdf",
    "Channel",
    "Check",
    "Draw",
    "Filter",
    "Flatten",
    "Fold",
    "Gather",
    "Group",
    "Join",
    "Limit",
    "Load",
    "Lookup",
    "Node",
    "Order",
    "Origin",
    "Output",
    "Pipe",
    "Project",
    "Range",
    "Rank",
    "Scalar",
    "Store",
    "StoreWindow",
    "Union",
    "View",
]
