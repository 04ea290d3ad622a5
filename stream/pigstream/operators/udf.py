"""The one place where a user's code meets single rows."""

import errno
import reprlib
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from types import GeneratorType
from typing import Any

import polars as pl

from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.udfs import JythonBytes, describe_failure
from pigstream.model.connectors import ERROR
from pigstream.model.functions import Udf
from pigstream.model.types import Ragged, form
from pigstream.operators.expressions import evaluate
from pigstream.operators.scope import Rows
from pigstream.plan.nodes import CallUdf

_MASK = "mask"
_SLICE_ROWS = 20_000  # bounds the Python objects alive at once


def call_udf(node: CallUdf, rows: Rows) -> pl.DataFrame:
    """The rows, with the result and an ERROR column."""
    arguments = {f"argument{i}": value for i, value in enumerate(node.arguments)}
    frame = evaluate(rows, {**arguments, _MASK: node.mask}).collect()
    mask = frame[_MASK].fill_null(False)
    empty = pl.DataFrame(schema={node.output.column: form(node.output.type), ERROR: pl.String})
    selected = frame.select(_MASK, *arguments).filter(mask)
    results = pl.concat([empty, *(_call(node, part) for part in selected.iter_slices(_SLICE_ROWS))])
    if not mask.all():
        results = results[pl.select(pl.when(mask).then(mask.cum_sum() - 1)).to_series()]
    return frame.drop(_MASK, *arguments).with_columns(results.get_columns())


def _call(node: CallUdf, selected: pl.DataFrame) -> pl.DataFrame:
    wrap = JythonBytes.of if node.udf.bytes_as_text else None
    types = [argument.type for argument in node.arguments]
    columns = [
        to_values(c, t, wrap) for c, t in zip(selected.get_columns()[1:], types, strict=True)
    ]
    calls = list(zip(*columns, strict=True)) if columns else [()] * selected.height
    if any(isinstance(type, Ragged) for type in types):
        spread = [isinstance(type, Ragged) for type in types]
        calls = [
            tuple(x for v, many in zip(c, spread, strict=True) for x in (v or () if many else [v]))
            for c in calls
        ]
    values, errors = _call_each(node.udf, calls)
    column, misfits = to_column(values, node.output.type)
    for row in misfits:
        returned = reprlib.repr(values[row]).encode(errors="replace").decode()
        errors[row] = f"{node.udf.name} returned {returned}, which is not {node.output.type}"
    reasons = pl.Series(dtype=pl.String).clear(len(calls))
    if errors:
        reasons = pl.Series([errors.get(row) for row in range(len(calls))], dtype=pl.String)
    return pl.DataFrame({node.output.column: column, ERROR: reasons})


def _call_each(udf: Udf, calls: Sequence[tuple[Any, ...]]) -> tuple[list[Any], dict[int, str]]:
    function, values, errors = udf.call, [], {}
    with redirect_stdout(sys.stderr):  # stdout is DUMP's
        for arguments in calls:
            try:
                value = function(*arguments)
                values.append(list(value) if type(value) in _ITERATORS else value)
            except (Exception, SystemExit) as error:
                if isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOSPC:
                    raise  # the machine's fault, not the row's
                errors[len(values)] = f"{udf.name} raised {describe_failure(error, udf.file)}"
                values.append(None)
    return values, errors


_ITERATORS = {
    GeneratorType,
    map,
    filter,
    zip,
    enumerate,
    range,
    *map(type, ({}.items(), {}.keys(), {}.values())),
}
"""What Python 2 made a list of, and a bag can be given as."""
