"""Every built-in function, by name."""

from pigstream.functions import aggregates, bags, dates, maths, strings
from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {
    **aggregates.BUILTINS,
    **bags.BUILTINS,
    **dates.BUILTINS,
    **maths.BUILTINS,
    **strings.BUILTINS,
}
