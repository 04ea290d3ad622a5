"""How much a relation holds, for the rules that only pay at some sizes."""

from pigstream.model.connectors import Measured
from pigstream.model.errors import PigstreamError
from pigstream.plan.nodes import ROW_WISE, Flatten, Load, Node

IN_MEMORY_BYTES = 1 << 30
"""A rule may keep all the rows of a table of this size in memory."""


def table_bytes(rows: Node) -> int | None:
    """The size of the table, if each of these rows comes from a row of its own in one."""
    while isinstance(rows, ROW_WISE) and not isinstance(rows, Flatten):
        rows = rows.input
    if not isinstance(rows, Load) or not isinstance(rows.source, Measured):
        return None
    try:
        return rows.source.size()
    except PigstreamError:  # the run will say so, unless the script first writes the file
        return None
