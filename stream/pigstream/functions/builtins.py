"""Every built-in function, by name."""

from pigstream.functions import (
    aggregates,
    bag_operations,
    bags,
    correlation,
    datafu,
    dates,
    jvm,
    maps,
    maths,
    patterns,
    sketches,
    splitting,
    sprintf,
    strings,
    tuples,
    variance,
)
from pigstream.functions.piggybank import bags as piggybank_bags
from pigstream.functions.piggybank import dates as piggybank_dates
from pigstream.functions.piggybank import maths as piggybank_maths
from pigstream.functions.piggybank import strings as piggybank_strings
from pigstream.functions.piggybank import windows as piggybank_windows
from pigstream.model.functions import Builtin

BUILTINS: dict[str, Builtin] = {
    **aggregates.BUILTINS,
    **bag_operations.BUILTINS,
    **bags.BUILTINS,
    **correlation.BUILTINS,
    **dates.BUILTINS,
    **jvm.BUILTINS,
    **maps.BUILTINS,
    **maths.BUILTINS,
    **patterns.BUILTINS,
    **sketches.BUILTINS,
    **splitting.BUILTINS,
    **sprintf.BUILTINS,
    **strings.BUILTINS,
    **tuples.BUILTINS,
    **variance.BUILTINS,
    **datafu.BUILTINS,
    **piggybank_bags.BUILTINS,
    **piggybank_dates.BUILTINS,
    **piggybank_maths.BUILTINS,
    **piggybank_strings.BUILTINS,
    **piggybank_windows.BUILTINS,
}
