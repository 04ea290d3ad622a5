"""The formats of java.util.Formatter, a value at a time."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from typing import Any

from pigstream.functions.by_row import Thrown
from pigstream.functions.strings import from_utf16, utf16
from pigstream.model.types import Atom, Type

WIDEST = 1_000_000
_SYNTAX = re.compile(r"%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]*)(?:\.([0-9]+))?([tT]?[a-zA-Z%])?|[^%]+")
_FLAGS = {"s": "-", "b": "-", "c": "-", "t": "-", "d": "-+ 0,(", "o": "-#0", "x": "-#0"}
_FLAGS |= {"f": "-#+ 0,(", "e": "-#+ 0(", "g": "-+ 0,("}
_TIMES = {letter: f"%{letter}" for letter in "HIMSBbAaYyjmdzZ"}
_TIMES |= {"R": "%H:%M", "T": "%H:%M:%S", "D": "%m/%d/%y", "F": "%Y-%m-%d", "r": "%I:%M:%S %p"}
_TIMES |= {"h": "%b", "c": "%a %b %d %H:%M:%S %Z %Y"}


@dataclass(frozen=True)
class Slot:
    argument: int
    flags: str
    width: int
    precision: int | None
    conversion: str


@lru_cache(maxsize=256)
def parse_format(format: str, count: int) -> list[str | Slot]:
    parts: list[str | Slot] = []
    following, argument = 0, -1
    for found in _SYNTAX.finditer(format):
        position, flags, width, precision, conversion = found.groups("")
        if flags == "" and conversion in ("%", "n"):
            parts.append("%" if conversion == "%" else "\n")
        elif found[0][0] != "%":
            parts.append(found[0])
        else:
            if any(len(n) > 7 or int(n or 0) > WIDEST for n in (position, width, precision)):
                raise Thrown(f"{found[0][:40]} has a number over {WIDEST:,}")
            if "<" not in flags:
                argument = int(position) - 1 if position else following
                following += not position
            if not 0 <= argument < count:
                raise Thrown(f"there is no argument for {found[0]}")
            digits = int(precision) if precision else None
            slot = Slot(argument, flags.replace("<", ""), int(width or 0), digits, conversion)
            if not _is_valid(slot):
                raise Thrown(f"{found[0]} is not a format")
            parts.append(slot)
    return parts


def _is_valid(slot: Slot) -> bool:
    kind, flags = slot.conversion[:1].lower(), set(slot.flags)
    return (
        kind in _FLAGS
        and slot.conversion not in ("D", "F", "O")
        and flags <= set(_FLAGS[kind])
        and not (flags >= {"-", "0"} or flags >= {"+", " "})
        and bool(slot.width or not flags & {"-", "0"})
        and (slot.precision is None or kind in "sbfeg")
    )


def filled(slot: Slot, value: Any, text: str, type: Type) -> str:
    is_whole = isinstance(value, int) and not isinstance(value, bool)
    match slot.conversion[0].lower():
        case "s":
            pass
        case "b":
            text = str(value is not False).lower()
        case "c" if is_whole and type is not Atom.LONG and 0 <= value <= 0x10FFFF:
            text = chr(value)
        case "d" if is_whole:
            text = _signed(slot, value < 0, format(abs(value), "," * ("," in slot.flags)))
        case "o" | "x" as base if is_whole:
            digits = format(value % 2 ** (32 if type is Atom.INT else 64), base)
            prefix = {"o": "0", "x": "0x"}[base] * ("#" in slot.flags)
            text = prefix + digits.zfill((slot.width - len(prefix)) * ("0" in slot.flags))
        case "f" | "e" | "g" if isinstance(value, float | Decimal):
            text = _real(slot, value)
        case "t" if is_whole and type is not Atom.INT:
            text = _time(slot.conversion[1:], value)
        case _:
            raise Thrown(f"%{slot.conversion} cannot take {type}")
    if slot.precision is not None and slot.conversion in "sSbB":
        text = from_utf16(utf16(text)[: 2 * slot.precision])
    text = text.upper() if slot.conversion[0].isupper() else text
    padding = " " * (slot.width - len(utf16(text)) // 2)
    return text + padding if "-" in slot.flags else padding + text


def _signed(slot: Slot, is_negative: bool, digits: str) -> str:
    before, after = "".join(flag for flag in slot.flags if flag in "+ "), ""
    if is_negative:
        before, after = ("(", ")") if "(" in slot.flags else ("-", "")
    if "0" in slot.flags and digits != "Infinity":
        digits = digits.zfill(slot.width - len(before + after))
    return before + digits + after


def _real(slot: Slot, value: float | Decimal) -> str:
    """Java rounds the shortest digits that read back, with halves going up."""
    size, kind = Decimal(str(value)).copy_abs(), slot.conversion.lower()
    if size.is_nan():
        return "NaN"
    places = 6 if slot.precision is None else slot.precision
    with localcontext(rounding=ROUND_HALF_UP):
        if kind == "g" and size.is_finite():
            places = max(places, 1) - 1
            power = Decimal(f"{size:.{places}e}").adjusted() if size else 0
            kind, places = ("f", places - power) if -4 <= power <= places else ("e", places)
        digits = format(size, f"{',' * (',' in slot.flags)}.{places}{kind}")
    mantissa, _, exponent = digits.partition("e")
    digits = mantissa + "." * ("#" in slot.flags and not places)
    if exponent:
        digits += f"e{int(exponent) if size else 0:+03}"
    return _signed(slot, math.copysign(1, value) < 0, digits)


def _time(letter: str, milliseconds: int) -> str:
    seconds, fraction = divmod(milliseconds, 1000)
    try:
        moment = datetime.fromtimestamp(seconds).astimezone()
    except (ValueError, OverflowError, OSError):
        raise Thrown(f"{milliseconds} is too far off to be a time") from None
    if letter in _TIMES:
        return moment.strftime(_TIMES[letter])
    numbers = {"s": seconds, "Q": milliseconds, "e": moment.day, "k": moment.hour}
    others = {"L": f"{fraction:03}", "N": f"{fraction:03}000000", "p": f"{moment:%p}".lower()}
    others |= {"l": str(moment.hour % 12 or 12), "C": f"{moment.year // 100:02}"}
    if letter not in numbers | others:
        raise Thrown(f"%t{letter} is not a format")
    return others.get(letter) or str(numbers[letter])
