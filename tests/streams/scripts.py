"""Streaming scripts for the property tests, each with plain Python for one batch's rows.

Every script starts from `e`, a stream of (t, k, v) in one-second batches, and from `side`, a table
of (k, w). A reference gets the batch's rows as (k, v), and a function that gives a range's.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

SIDE = [("a", 1), ("a", 2), ("z", 3), (None, 4)]

START = """
    e = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray, v:int);
    e = FOREACH e GENERATE k, v;
    side = LOAD 'side' AS (k:chararray, w:int);
    STORE e INTO 'rows' USING WindowStore();
    STORE e INTO 'counts' USING WindowHbaseStore('f');
    r = LOAD 'rows,$first,$last' USING WindowStore();
    c = LOAD 'counts,$first,$last' USING WindowHbaseStore('f') AS (k, n);
"""
END = """
    tagged = FOREACH result GENERATE BATCH_ID(), *;
    STORE tagged INTO '$out';
"""


@dataclass
class Case:
    body: str
    reference: object
    views: int = 0
    """How many views its plan must have."""

    @property
    def script(self):
        return START + self.body + END


def grouped(rows):
    groups = defaultdict(list)
    for key, value in rows:
        groups[key].append(value)
    return groups


def known(values):
    return [value for value in values if value is not None]


def counted(rows):
    return Counter(key for key, _ in rows)


def total(values):
    return sum(known(values)) if known(values) else None


def nulls_first(row):
    return [(value is not None, value) for value in row]


def outer_join(left, right):
    pairs = [(*a, *b) for a in left for b in right if a[0] is not None and a[0] == b[0]]
    matched = {pair[0] for pair in pairs}
    return (
        pairs
        + [(*a, None, None) for a in left if a[0] not in matched]
        + [(None, None, *b) for b in right if b[0] not in matched]
    )


CASES = {
    "range": Case("result = r;", lambda e, r: r),
    "counts": Case("result = c;", lambda e, r: counted(r).items(), 1),
    "sums": Case(
        "result = FOREACH (GROUP r BY k) GENERATE group, SUM(r.v), COUNT(r.v), COUNT_STAR(r);",
        lambda e, r: [(k, total(vs), len(known(vs)), len(vs)) for k, vs in grouped(r).items()],
        1,
    ),
    "extremes": Case(
        "result = FOREACH (GROUP r BY k) GENERATE group, MAX(r.v);",
        lambda e, r: [(k, max(known(vs), default=None)) for k, vs in grouped(r).items()],
        1,
    ),
    "distinct": Case(
        "result = DISTINCT (FILTER r BY v > 0);",
        lambda e, r: {(k, v) for k, v in r if v is not None and v > 0},
        1,
    ),
    "totals": Case(
        "result = FOREACH (GROUP c ALL) GENERATE SUM($1.$1), COUNT($1);",
        lambda e, r: [(len(r), len(known(counted(r))))] if r else [],
        2,
    ),
    "histogram": Case(
        "result = FOREACH (GROUP (FILTER c BY n > 1) BY n) GENERATE group, COUNT_STAR($1);",
        lambda e, r: Counter(n for n in counted(r).values() if n > 1).items(),
        2,
    ),
    "probe": Case(
        "result = JOIN e BY k, c BY k;",
        lambda e, r: [(k, v, k, counted(r)[k]) for k, v in e if k is not None and counted(r)[k]],
        1,
    ),
    "outer_probe": Case(
        """often = FOREACH (FILTER c BY n > 1) GENERATE k, 10 * n AS n, 'x';
        result = JOIN often BY k RIGHT OUTER, e BY k;""",
        lambda e, r: [
            (k, 10 * n, "x", k, v) if k is not None and n > 1 else (None, None, None, k, v)
            for k, v in e
            for n in [counted(r)[k]]
        ],
        1,
    ),
    "two_key_probe": Case(
        """pairs = FOREACH (GROUP r BY (k, v)) GENERATE FLATTEN(group), COUNT_STAR(r) AS n;
        result = FOREACH (JOIN e BY (v, k), pairs BY (v, k)) GENERATE e::k, n;""",
        lambda e, r: [(k, r.count((k, v))) for k, v in e if None not in (k, v) and (k, v) in r],
        1,
    ),
    "full_join": Case(
        "result = JOIN e BY k FULL OUTER, c BY k;",
        lambda e, r: outer_join(e, list(counted(r).items())),
        1,
    ),
    "scalar": Case(
        """all_rows = FOREACH (GROUP r ALL) GENERATE SUM(r.v) AS v;
        result = FOREACH e GENERATE k, all_rows.v;""",
        lambda e, r: [(k, total([v for _, v in r])) for k, _ in e],
        1,
    ),
    "batch_in_a_range": Case(
        """odd = FILTER r BY (v + BATCH_ID()) % 2 == 0 OR (v + BATCH_ID()) % 2 != 0;
        result = FOREACH (GROUP odd ALL) GENERATE COUNT_STAR(odd);""",
        lambda e, r: [(n,)] if (n := len(known([v for _, v in r]))) else [],
    ),
    "new_keys_probe": Case(
        """both = COGROUP e BY k, r BY k;
        result = FOREACH (FILTER both BY IsEmpty(r)) GENERATE group, COUNT_STAR(e);""",
        lambda e, r: [(k, n) for k, n in counted(e).items() if k is None or k not in counted(r)],
        1,
    ),
    "top": Case(
        "result = LIMIT (ORDER e BY v) 2;",
        lambda e, r: sorted(e, key=lambda row: nulls_first(row[::-1]))[:2],
    ),
    "bare_limit": Case("result = LIMIT r 3;", lambda e, r: sorted(r, key=nulls_first)[:3]),
    "bags": Case(
        "result = FOREACH (GROUP e BY k) GENERATE FLATTEN(e.v), COUNT_STAR(e);",
        lambda e, r: [(v, len(vs)) for vs in grouped(e).values() for v in vs],
    ),
    "side_table_probe": Case(
        "result = JOIN e BY k, side BY k;",
        lambda e, r: [(k, v, k, w) for k, v in e for key, w in SIDE if k == key == "a"],
    ),
    "cross": Case("result = CROSS e, side;", lambda e, r: [(*a, *b) for a in e for b in SIDE]),
}
