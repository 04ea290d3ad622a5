import re
from collections.abc import Mapping

import polars as pl

from pigstream.functions.casts.times import in_zone
from pigstream.functions.casts.zones import default_zone
from pigstream.functions.signatures import fixed
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Kernel
from pigstream.model.types import Atom

_DIRECTIVES = {
    "yy": "%y",
    "y": "%Y",
    "YY": "%y",
    "Y": "%Y",
    "MMMM": "%B",
    "MMM": "%b",
    "M": "%m",
    "d": "%d",
    "D": "%j",
    "EEEE": "%A",
    "E": "%a",
    "H": "%H",
    "h": "%I",
    "a": "%p",
    "m": "%M",
    "s": "%S",
    "SSS": "%3f",
    "SSSSSS": "%6f",
    "SSSSSSSSS": "%9f",
    "Z": "%#z",
    "X": "%#z",
}


def parse_with_pattern(text: pl.Expr, pattern: str) -> pl.Expr:
    """By a Joda pattern such as `yyMMddHHmmss`. Text that does not fit gives null."""

    def translate(piece: re.Match[str]) -> str:
        if not piece["letter"]:
            return (piece[0].strip("'") or "'").replace("%", "%%")
        if directive := _DIRECTIVES.get(piece[0]) or _DIRECTIVES.get(piece["letter"]):
            return directive
        raise ScriptError(f"cannot read {piece[0]} in the date pattern {pattern!r}")

    format = re.sub(r"(?P<letter>[A-Za-z])(?P=letter)*|'[^']*'|%", translate, pattern)
    # Polars wants the time whole or not at all.
    missing = [d for d in ("%H", "%M") if d not in format.replace("%I", "%H")]
    format += "".join(f"|{directive}" for directive in missing)

    def parse(value: pl.Expr) -> pl.Expr:
        padded = value + "|0" * len(missing)
        return padded.str.to_datetime(format, time_unit="ms", time_zone="UTC", strict=False)

    try:
        pl.DataFrame({"text": [""]}).select(parse(pl.first()))
    except pl.exceptions.ComputeError as error:
        raise ScriptError(f"cannot use the date pattern {pattern!r}") from error
    return parse(text)


def batch_time(name: str, interval: int, batches_on: int) -> Kernel:
    """The start of the batch that comes so many after the one whose number it is given."""

    def build(batch: pl.Expr) -> pl.Expr:
        return in_zone((batch + batches_on) * interval)

    return Kernel(name, (Atom.LONG,), Atom.DATETIME, build)


def fixed_time(milliseconds: int, settings: Mapping[str, str]) -> Kernel:
    zone = default_zone(settings)
    return Kernel("CurrentTime", (), Atom.DATETIME, lambda: in_zone(pl.lit(milliseconds), zone))


def _milliseconds(moment: pl.Expr) -> pl.Expr:
    return moment.struct["instant"]


BUILTINS: dict[str, Builtin] = {
    "ToMilliSeconds": fixed("ToMilliSeconds", [Atom.DATETIME], Atom.LONG, _milliseconds),
    "ToUnixTime": fixed(
        "ToUnixTime", [Atom.DATETIME], Atom.LONG, lambda t: _milliseconds(t).truncdiv(1000)
    ),
}
