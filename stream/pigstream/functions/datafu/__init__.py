"""DataFu's functions, by their class names."""

from pigstream.functions.datafu import bags, hashes, sampling, sessions, sets, stats, util
from pigstream.model.functions import Builtin

_PACKAGES = {
    "bags": bags.BUILTINS,
    "hash": hashes.BUILTINS,
    "sampling": sampling.BUILTINS,
    "sessions": sessions.BUILTINS,
    "sets": sets.BUILTINS,
    "stats": stats.BUILTINS,
    "util": util.BUILTINS,
}

BUILTINS: dict[str, Builtin] = {
    f"datafu.pig.{package}.{name}": function
    for package, functions in _PACKAGES.items()
    for name, function in functions.items()
}
