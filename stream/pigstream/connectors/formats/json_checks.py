"""What a parser that skips unwanted fields would miss in them, found for all records at once."""

from collections.abc import Iterable

import numpy as np

from pigstream.connectors.formats.text import NOT_UTF8, not_utf8

DEEPEST = 100
"""Arrays and objects within each other."""

_OPENINGS = bytes.maketrans(b"{", b"[")
_NOT_OPENINGS = bytes(set(range(256)) - set(b"[{\0"))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def faults(records: list[bytes]) -> dict[int, str]:
    """Why some records, by their numbers, are not to be parsed."""
    joined = b"\0".join(records)
    found = {}
    if b"[" * (DEEPEST + 1) in (openings := joined.translate(_OPENINGS, _NOT_OPENINGS)):
        counts: Iterable[int] = map(len, openings.split(b"\0"))
        if openings.count(0) >= len(records):  # some record holds the separator
            counts = (record.count(b"[") + record.count(b"{") for record in records)
        for row in np.flatnonzero(np.fromiter(counts, np.int64) > DEEPEST).tolist():
            if _depth(records[row]) > DEEPEST:
                found[row] = f"the record is nested more than {DEEPEST} deep"
    if not joined.isascii():
        found |= dict.fromkeys(not_utf8(records), NOT_UTF8)
    return found


def _depth(record: bytes) -> int:
    plain = record.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    brackets = np.frombuffer(b"".join(plain.split(b'"')[::2]), np.uint8)
    return int(np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0))
