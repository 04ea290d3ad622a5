"""The text of a range, as in `'seen,-6,-1'`, and other lengths of time that count batches."""

import re

from pigstate import FOREVER
from pigstream.model.errors import ScriptError, unsupported
from pigstream.model.options import LONGEST_MS, format_duration, parse_duration
from pigstream.plan.binder.relation import Context


def parse_range(context: Context, location: str) -> tuple[int, int, int]:
    """Its first and last batch, counted from the current one, and how often it is read."""
    name, *parts = (part.strip() for part in location.split(","))
    if len(parts) not in (2, 3):
        hint = f"write 'NAME,FROM,TO[,EVERY]': '{name},-6,-1' is the six batches before this one"
        raise ScriptError(f"{location!r} is not a range", hint)
    if parts[0].startswith("after:"):
        raise unsupported(f"a range from {parts[0]}")
    first = -FOREVER if parts[0] == "*" else _end(context, parts[0], start=True)
    last = _end(context, parts[1], start=False)
    if first > last:
        hint = f"the older end comes first, as in '{name},-6,-1' or '{name},-4h,0'"
        raise ScriptError(f"the range from {parts[0]} to {parts[1]} holds no batch", hint)
    return first, last, _every(context, parts[2]) if parts[2:] else 1


def in_batches(context: Context, duration: str, sign: str = "") -> int:
    length, interval = timed(context, duration), context.interval
    if length % interval:
        nearest = format_duration((length // interval + 1) * interval)
        raise ScriptError(
            f"{sign}{duration} is not a multiple of the interval, {format_duration(interval)}",
            f"write {sign}{nearest}, or change the interval",
        )
    return length // interval


def timed(context: Context, duration: str) -> int:
    """In milliseconds."""
    length = parse_duration(duration)
    if length:
        context.needs_times(f"the duration {duration}")
    return length


def _end(context: Context, text: str, *, start: bool) -> int:
    match = re.fullmatch(r"(-?)([0-9]{1,15})\s*([a-z]*)", text)
    if not match:
        hint = "write -6 for batches, or -4h" + "; * is the job's start" * start
        raise ScriptError(f"{text!r} is not an end of a range", hint)
    sign, digits, unit = match.groups()
    if not sign and int(digits):
        raise ScriptError(f"{text} is in the future", f"a range counts back: write -{text}")
    # A duration counts back from the current batch's end, so that batch is its first step.
    return -_count(context, digits, unit, sign) + (1 if unit and start else 0)


def _every(context: Context, text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15})\s*([a-z]*)", text)
    if not match or not (count := _count(context, match[1], match[2], "")):
        hint = "write 10 for every tenth batch, or 1h"
        raise ScriptError(f"{text!r} does not say how often to read the range", hint)
    return count


def _count(context: Context, digits: str, unit: str, sign: str) -> int:
    if unit:
        return in_batches(context, digits + unit, sign)
    if int(digits) * context.interval > LONGEST_MS:
        raise ScriptError(f"{sign}{digits} batches are longer than the limit of 100 years")
    return int(digits)
