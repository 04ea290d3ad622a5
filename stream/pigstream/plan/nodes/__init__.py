"""Plan nodes: immutable, compared by identity, and each sure of its own fields.

Names belong to the binder. A node sees only fields, so a statement that just renames or reorders
makes no node, and a field that passes through a node keeps its id.
"""

from pigstream.plan.nodes.base import EVERY_BATCH, Cadence, Linear, Node, Origin, Trigger
from pigstream.plan.nodes.ends import ARRIVAL, Load, Output, Store
from pigstream.plan.nodes.kept import Hold, Indexed, Kept, Lookup, Rework, Touched, View
from pigstream.plan.nodes.keyed import Attach, Fold, Gather, Group, Join
from pigstream.plan.nodes.rowwise import ROW_WISE, CallUdf, Check, Draw, Filter, Flatten, Project
from pigstream.plan.nodes.state import (
    Ended,
    Fullness,
    Latest,
    Range,
    Refreshed,
    Stored,
    StoreSessions,
    StoreState,
    StoreTable,
    StoreWindow,
)
from pigstream.plan.nodes.whole import Channel, Limit, Order, Pipe, Rank, Scalar, Union

__all__ = [
    "ARRIVAL",
    "EVERY_BATCH",
    "ROW_WISE",
    "Attach",
    "Cadence",
    "CallUdf",
    "Channel",
    "Check",
    "Draw",
    "Ended",
    "Filter",
    "Flatten",
    "Fold",
    "Fullness",
    "Gather",
    "Group",
    "Hold",
    "Indexed",
    "Join",
    "Kept",
    "Latest",
    "Limit",
    "Linear",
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
    "Refreshed",
    "Rework",
    "Scalar",
    "Store",
    "StoreSessions",
    "StoreState",
    "StoreTable",
    "StoreWindow",
    "Stored",
    "Touched",
    "Trigger",
    "Union",
    "View",
]
