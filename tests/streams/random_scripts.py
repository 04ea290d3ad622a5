"""Random streaming scripts, each beside plain Python that follows the contract's words.

Every relation is (k:chararray, v:long), so any step can follow any other. The reference goes
through every batch in turn, and reads every range and table whole.
"""

from collections import Counter, defaultdict
from functools import cache

from tests.streams.scripts import grouped, known

SIDE = [("a", 1), ("a", 2), ("c", 3), (None, 4)]
AS = "AS (k:chararray, v:long)"


def plus(a, b):
    return (a or 0) + 2 * (b or 0)


def in_order(rows):
    return sorted(rows, key=lambda row: [(x is not None, x) for x in row[::-1]])


def cogrouped(left, right):
    a, b = grouped(left), grouped(right)
    groups = [(k, a.get(k, []), b.get(k, [])) for k in {*a, *b} - {None}]
    apart = ((None, a.get(None, []), []), (None, [], b.get(None, [])))
    return groups + [group for group in apart if any(group[1:])]


def joined(left, right, how):
    pairs = [(a, b) for a in left for b in right if a[0] is not None and a[0] == b[0]]
    if how in ("LEFT", "FULL"):
        pairs += [(a, (None, None)) for a in left if a[0] not in {p[0][0] for p in pairs} - {None}]
    if how in ("RIGHT", "FULL"):
        keys = {a[0] for a in left} - {None}
        pairs += [((None, None), b) for b in right if b[0] not in keys]
    return pairs


AGGREGATES = {
    "SUM($1.v)": lambda vs: sum(known(vs)) if known(vs) else None,
    "COUNT($1.v)": lambda vs: len(known(vs)),
    "MIN($1.v)": lambda vs: min(known(vs), default=None),
    "MAX($1.v) + COUNT_STAR($1)": lambda vs: max(known(vs)) + len(vs) if known(vs) else None,
    "(long) (AVG($1.v) * COUNT($1.v) * 4 + 100000.5) - 100000": lambda vs: (
        4 * sum(known(vs)) if known(vs) else None
    ),
}


class Relation:
    """It runs in every so many batches, or else when a table changes, and keeps its value."""

    def __init__(self, script, text, compute, inputs=(), causes=(), unique=False, ordered=False):
        self.name, self.unique, self.ordered = f"r{len(script.lines)}", unique, ordered
        self._script, self._compute = script, compute
        causes = {*causes, *(cause for input in inputs for cause in input.causes)}
        self.causes = {cause for cause in causes if isinstance(cause, int)} or causes
        self.rows = cache(self._rows)
        script.lines.append(f"{self.name} = {text.format(*(i.name for i in inputs))};")

    def runs(self, batch):
        if any(isinstance(cause, int) for cause in self.causes):
            return any((batch + 1) % every == 0 for every in self.causes)
        changed = (Counter(table(batch)) != Counter(table(batch - 1)) for table in self.causes)
        return batch == self._script.first or any(changed)

    def _rows(self, batch):
        if batch < self._script.first:
            return []
        return list(self._compute(batch)) if self.runs(batch) else self.rows(batch - 1)

    def written(self, batch):
        return self.rows(batch) if batch >= self._script.first and self.runs(batch) else []


class Script:
    def __init__(self, rng, arrivals):
        """`arrivals` has each batch's (time, k, v), in order."""
        self.rng, self._arrivals, self.first = rng, arrivals, min(arrivals)
        self.lines = [
            "raw = LOAD 'in' USING FileStream('time=t') AS (t:long, k:chararray, v:long);"
        ]
        self.outputs = {}
        self.stream = self._new(
            "FOREACH raw GENERATE k, v",
            lambda b: [row[1:] for row in arrivals.get(b, [])],
            causes=[1],
            ordered=True,
        )
        self._made = [self.stream]
        for _ in range(rng.randint(1, 3)):
            self._made.append(rng.choice([self._range] * 5 + self._other_sources)())
        for _ in range(rng.randint(1, 5)):
            self._made.append(rng.choice(self._steps)())
        for relation in {r.name: r for r in (self._made[-1], self._pick())}.values():
            self._write(relation)
        self._store(self.stream, "WindowStore()")  # so that the script has a stream, come what may

    @property
    def text(self):
        return "\n".join(self.lines)

    def expected(self, end):
        """For each topic: (batch, key, value), where the key is there only with `emit=changes`."""
        found = {topic: Counter() for topic in self.outputs}
        last = {topic: {} for topic in self.outputs}
        for batch in range(self.first, end):
            for relation in self._made:
                relation.rows(batch)  # in turn, so that no recursion is deep
            for topic, (relation, changes) in self.outputs.items():
                if not changes:
                    found[topic].update((batch, None, row) for row in relation.written(batch))
                    continue
                before, now = last[topic], {row[0]: row for row in relation.rows(batch)}
                keys = (k for k in {*before, *now} if before.get(k) != now.get(k))
                found[topic].update((batch, k, now.get(k)) for k in keys)
                last[topic] = now
        return found

    def _new(self, text, compute, *inputs, **facts):
        return Relation(self, text, compute, inputs, **facts)

    def _pick(self):
        return self.rng.choice(self._made + self._made[-2:] * 2)

    def _two(self):
        left = self.rng.choice([self.stream, self._pick()])
        right = self._pick()
        right = self._new("FOREACH {} GENERATE *", right.rows, right) if left is right else right
        return self.rng.sample([left, right], 2)

    def _write(self, relation):
        changes = relation.causes and self.rng.random() < 0.5
        if changes and not relation.unique:
            relation = self._aggregate(relation)
            self._made.append(relation)
        topic, options = f"out{len(self.outputs)}", "'key=k', 'emit=changes'" * bool(changes)
        self.lines.append(f"STORE {relation.name} INTO '{topic}' USING KafkaStorage({options});")
        self.outputs[topic] = relation, changes

    # State

    @property
    def _other_sources(self):
        return [self._table, self._table, self._replaced, self._sessions, self._side, self._loop]

    def _store(self, relation, function, name=None):
        name = name or f"s{len(self.lines)}"
        self.lines.append(f"STORE {relation.name} INTO '{name}' USING {function};")
        return name

    def _range(self):
        rng, source = self.rng, self.rng.choice([self.stream, self.stream, self._pick()])
        function = rng.choice(["WindowStore()", "WindowStore()", "WindowHbaseStore('f')"])
        last, every = -rng.choice([0, 0, 1, 3]), rng.choice([1, 1, 1, 1, 2, 5])
        first = rng.choice([last, last - 1, last - 2, last - 6, last - 10, last - 22, "*"])

        def compute(batch):
            start = self.first if first == "*" else batch + first
            rows = [row for b in range(start, batch + last + 1) for row in source.written(b)]
            return Counter(k for k, _ in rows).items() if "Hbase" in function else rows

        ends = (
            f"{first},{last},{every}" if rng.random() < 0.7 else _as_durations(first, last, every)
        )
        text = f"LOAD '{self._store(source, function)},{ends}' USING {function} AS (k, v)"
        loaded = self._new(text, compute, causes=[every], unique="Hbase" in function)
        if rng.random() > 0.15:
            return loaded
        return self._new(
            f"FILTER {{}} BY WINDOW_FULL('{loaded.name}')",
            lambda b: loaded.rows(b) if first == "*" or b + first >= self.first else [],
            loaded,
        )

    def _table(self):
        source, ttl = self._pick(), self.rng.choice([None, 1, 3, 8])
        options = "'key=k'" + (f", 'ttl={ttl}s'" if ttl else "")
        puts = self._new("FILTER {} BY v IS NULL OR v >= 0", None, source)
        if not source.ordered:
            puts = self._new("ORDER {} BY v", None, puts)
        name = self._store(puts, f"StateStore({options})")
        self._store(
            self._new("FILTER {} BY v < 0", None, source), "StateStore('delete=true')", name
        )

        def writes(batch):
            rows = source.written(batch)
            return rows if source.ordered else sorted(in_order(rows), key=lambda r: (r[1] or 0) < 0)

        return self._load_table(name, writes, ttl)

    def _load_table(self, name, writes, ttl, schema=""):
        @cache
        def left_by(batch):
            if batch < self.first:
                return {}
            rows = left_by(batch - 1) | {k: (v, batch) for k, v in writes(batch)}
            return {
                k: (v, b)
                for k, (v, b) in rows.items()
                if (v or 0) >= 0 and batch - b < (ttl or 999)
            }

        def table(batch):
            return [(k, v) for k, (v, _) in left_by(batch - 1).items()]

        text = f"LOAD '{name}' USING StateStore() {schema}"
        return self._new(text, table, causes=[table], unique=True)

    def _loop(self):
        name, ttl = f"s{len(self.lines)}", self.rng.choice([None, 4])
        table = self._load_table(name, lambda b: updated.written(b), ttl, AS)
        updated = self._new(
            "FOREACH (JOIN {0} BY k LEFT OUTER, {1} BY k) GENERATE {0}::k AS k,"
            " ({1}::v IS NULL ? 0L : {1}::v) + 1 AS v",
            lambda b: [
                (a[0], (t[1] or 0) + 1)
                for a, t in joined(self.stream.rows(b), table.rows(b), "LEFT")
            ],
            self.stream,
            table,
        )
        self._store(updated, "StateStore('key=k'" + (", 'ttl=4s')" if ttl else ")"), name)
        return table

    def _replaced(self):
        source, ttl = self._pick(), self.rng.choice([None, 2])

        def table(batch):
            earlier = range(batch - 1, batch - 1 - ttl if ttl else self.first - 1, -1)
            return next(filter(None, map(source.written, earlier)), [])

        name = self._store(source, "StateStore('ttl=2s')" if ttl else "StateStore()")
        return self._new(f"LOAD '{name}' USING StateStore()", table, causes=[table])

    def _sessions(self):
        gap, longest = self.rng.choice([300, 1000, 2500]), self.rng.choice([None, 700, 3000])
        options = f"'key=k', 'gap={gap}ms', 'time=t'" + (f", 'max={longest}ms'" if longest else "")
        self.lines.append(f"STORE raw INTO 's{len(self.lines)}' USING SessionStore({options});")
        times = grouped((k, t) for rows in self._arrivals.values() for t, k, _ in rows)
        ended = defaultdict(list)
        for key, own in times.items():
            own.sort()
            while own:
                session = [own.pop(0)]
                while (
                    (over := min(session[-1] + gap, session[0] + (longest or 10**9)))
                    and own
                    and own[0] < over
                ):
                    session.append(own.pop(0))
                ended[(over - 1) // 1000].append(
                    (key, session[-1] - session[0] + 10_000 * len(session))
                )
        return self._new(
            f"FOREACH (LOAD 's{len(self.lines) - 1}' USING SessionStore()) GENERATE key AS k,"
            " MilliSecondsBetween($2, start) + 10000 * COUNT(rows.t) AS v",
            ended.__getitem__,
            causes=[1],
        )

    def _side(self):
        return self._new(f"LOAD 'side' {AS}", lambda _: SIDE)

    # Statements

    @property
    def _steps(self):
        unary = [self._row_wise, self._aggregate, self._aggregate, self._regrouped, self._nested]
        binary = [self._join, self._join, self._cogroup, self._cogroup, self._mixed]
        return [
            *(lambda step=step: step(self._pick()) for step in unary),
            *binary,
            self._range,
            self._table,
        ]

    def _choose(self, choices, *inputs, **facts):
        text, compute = self.rng.choice(list(choices.items()))
        return self._new(text, lambda b: compute(b, *(i.rows(b) for i in inputs)), *inputs, **facts)

    def _row_wise(self, r):
        choices = {
            "FILTER {} BY v != 1": lambda _, rows: [x for x in rows if x[1] not in (1, None)],
            "FOREACH {} GENERATE k, 1 - v AS v": lambda _, rows: [
                (k, None if v is None else 1 - v) for k, v in rows
            ],
            "FOREACH {} GENERATE k, (BATCH_ID() + 1000) / 3 % 5 AS v": lambda b, rows: [
                (k, (b + 1000) // 3 % 5) for k, _ in rows
            ],
        }
        return self._choose(choices, r, unique=r.unique, ordered=r.ordered)

    def _aggregate(self, r):
        text, fold = self.rng.choice(list(AGGREGATES.items()))
        return self._new(
            f"FOREACH (GROUP {{}} BY k) GENERATE group AS k, {text} AS v",
            lambda b: [(k, fold(vs)) for k, vs in grouped(r.rows(b)).items()],
            r,
            unique=True,
        )

    def _regrouped(self, r):
        text, fold = self.rng.choice(list(AGGREGATES.items()))
        choices = {
            f"FOREACH (GROUP {{}} ALL) GENERATE 'a' AS k, {text} AS v": lambda _, rows: [
                ("a", fold([v for _, v in rows]))
            ][: len(rows)],
            "FOREACH (GROUP {} BY v) GENERATE MIN($1.k) AS k, group AS v": lambda _, rows: [
                (min(known(ks), default=None), v)
                for v, ks in grouped(x[::-1] for x in rows).items()
            ],
            "DISTINCT {}": lambda _, rows: set(rows),
            "LIMIT (ORDER {} BY v) 2": lambda _, rows: in_order(rows)[:2],
        }
        return self._choose(choices, r)

    def _nested(self, r):
        def each(compute):
            return lambda _, rows: [(k, v) for k, vs in grouped(rows).items() for v in compute(vs)]

        def smallest(vs):
            return [v for _, v in in_order((0, v) for v in vs)]

        blocks = {
            "d = DISTINCT {0}.v; GENERATE group AS k, COUNT(d) AS v;": lambda vs: [
                len({*known(vs)})
            ],
            "d = DISTINCT {0}; GENERATE group AS k, SIZE(d) - SIZE({0}) AS v;": lambda vs: [
                len({*vs}) - len(vs)
            ],
            "f = FILTER {0} BY v > 1; d = DISTINCT f; GENERATE $0 AS k, SIZE(d) AS v;": lambda vs: [
                len({v for v in known(vs) if v > 1})
            ],
            "o = ORDER {0} BY v; l = LIMIT o 2; GENERATE FLATTEN(l) AS (k, v);": lambda vs: (
                smallest(vs)[:2]
            ),
            "GENERATE FLATTEN(TOP(2, 1, {0})) AS (k, v);": lambda vs: smallest(vs)[-2:],
        }
        choices = {f"FOREACH (GROUP {{0}} BY k) {{{{ {b} }}}}": each(c) for b, c in blocks.items()}
        return self._choose(choices, r)

    def _join(self):
        how = self.rng.choice(["", "", "LEFT", "LEFT", "RIGHT", "FULL"])
        left, right = self._two()
        if self.rng.random() < 0.6:  # or rows multiply without end
            right = self._aggregate(right)
        pairs = f"JOIN {{0}} BY k {how}, {{1}} BY k"
        if how == "LEFT" and self.rng.random() < 0.4:
            text = f"FOREACH (FILTER ({pairs}) BY $2 IS NULL) GENERATE $0 AS k, $1 AS v"
            choices = {text: lambda _, x, y: [a for a, b in joined(x, y, how) if b[0] is None]}
            return self._choose(choices, left, right)
        values = "($1 IS NULL ? 0L : $1) + 2 * ($3 IS NULL ? 0L : $3) AS v"
        choices = {
            f"FOREACH ({pairs}) GENERATE ${2 * side} AS k, {values}": lambda _, x, y, side=side: [
                (pair[side][0], plus(pair[0][1], pair[1][1])) for pair in joined(x, y, how)
            ]
            for side in (0, 1)
        }
        return self._choose(choices, left, right)

    def _cogroup(self):
        both = "(COGROUP {0} BY k, {1} BY k)"
        only = f"FOREACH (FILTER {both} BY {{}}) GENERATE group AS k, {{}} AS v".replace("{}", "%s")
        choices = {
            only % ("IsEmpty($2)", "COUNT_STAR($1)"): lambda k, a, b: [(k, len(a))] * (not b),
            only % ("NOT IsEmpty($1) AND COUNT($2.v) < 3", "MAX($2.v)"): lambda k, a, b: (
                [(k, max(known(b), default=None))] * bool(a and len(known(b)) < 3)
            ),
            only % ("SIZE($2) > 0", "SUM($1.v)"): lambda k, a, b: (
                [(k, sum(known(a)) if known(a) else None)] * bool(b)
            ),
            only % ("IsEmpty($2)", "FLATTEN($1.v)"): lambda k, a, b: [(k, v) for v in a if not b],
            f"FOREACH {both} GENERATE group AS k, SIZE($1) - SIZE($2) AS v": lambda k, a, b: [
                (k, len(a) - len(b))
            ],
            only % ("NOT IsEmpty($1)", "FLATTEN($2.v)"): lambda k, a, b: [(k, v) for v in b if a],
        }
        return self._choose(
            {
                text: lambda _, x, y, c=c: [row for group in cogrouped(x, y) for row in c(*group)]
                for text, c in choices.items()
            },
            *self._two(),
        )

    def _mixed(self):
        left, right = self._two()
        if self.rng.random() < 0.6:
            return self._choose({"UNION {}, {}": lambda _, x, y: x + y}, left, right)
        size = self._new(
            "FOREACH (GROUP {} ALL) GENERATE COUNT_STAR($1) AS n",
            lambda b: [len(right.rows(b)) or None],
            right,
        )
        choices = {
            "FOREACH {} GENERATE k, {}.n AS v": lambda _, x, n: [
                (k, n[0] if n else None) for k, _ in x
            ]
        }
        return self._choose(choices, left, size, unique=left.unique)


def _as_durations(first, last, every):
    return f"{first if first == '*' else f'{first - 1}s'},{last}s,{every}s"
