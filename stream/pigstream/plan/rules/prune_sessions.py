"""Keep a session's rows only as far as the script reads them."""

from dataclasses import replace

from pigstate.sessions import TIME
from pigstream.plan.graph import Plan
from pigstream.plan.nodes import Ended, Node, StoreSessions


def prune_sessions(plan: Plan) -> Plan:
    read = {(load.name, column) for load in plan.all(Ended) for _, column in load.outputs}

    def prune(node: Node) -> Node:
        if not isinstance(node, StoreSessions):
            return node
        unread = {column for column in node.columns if (node.name, column) not in read}
        return replace(node, unread=frozenset(unread - {TIME, *node.key}))

    return plan.rewritten(prune)
