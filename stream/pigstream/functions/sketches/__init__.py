"""Approximate aggregates, whose running values have a bounded size."""

from pigstream.functions.sketches import classes, distinct, frequent, quantiles, sets
from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {
    **classes.BUILTINS,
    **distinct.BUILTINS,
    **frequent.BUILTINS,
    **quantiles.BUILTINS,
    **sets.BUILTINS,
}
