"""Every built-in function, by name."""

from pigstream.functions import aggregates, bags, datafu, dates, maths, patterns, splitting, strings
from pigstream.functions.piggybank import dates as piggybank_dates
from pigstream.functions.piggybank import maths as piggybank_maths
from pigstream.functions.piggybank import strings as piggybank_strings
from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {
    **aggregates.BUILTINS,
    **bags.BUILTINS,
    **dates.BUILTINS,
    **maths.BUILTINS,
    **patterns.BUILTINS,
    **splitting.BUILTINS,
    **strings.BUILTINS,
    **datafu.BUILTINS,
    **piggybank_dates.BUILTINS,
    **piggybank_maths.BUILTINS,
    **piggybank_strings.BUILTINS,
}
