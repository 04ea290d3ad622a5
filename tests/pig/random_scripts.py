"""Seeded, well-typed scripts and their data, whose rows Pig's promises fix."""

import itertools
import random

NUMBERS = ("int", "long", "double")
TYPES = (*NUMBERS, "chararray")
VALUES = {
    "int": [0, 1, 2, 3, -7, 2147483647],
    "long": [0, 1, 2, -3, 5000000000],
    "double": [0.5, 1.0, -2.25, 3.0, 1024.0],  # these add up exactly in any order
    "chararray": ["a", "b", "a b", "B", "12", " 3", "é"],
}


class Author:
    def __init__(self, seed, folder):
        self.rng, self.folder = random.Random(seed), folder
        self.lines, self.relations = [], {}
        self._numbers = itertools.count()

    def script(self):
        for _ in range(2):
            self.load()
        steps = [self.foreach, self.filter, self.group, self.nested, self.join, self.cogroup]
        steps += [self.union, self.distinct, self.top, self.rank, self.flatten]
        for step in self.rng.choices(steps, k=6):
            step(*self.rng.choice(list(self.relations.items())[-4:]))
        stores = (f"STORE {alias} INTO '$out/{alias}';" for alias in list(self.relations)[-4:])
        return "\n".join([*self.lines, *stores, ""])

    def name(self, letter):
        return f"{letter}{next(self._numbers)}"

    def step(self, text):
        """Pig itself trips over many operators when they are written inline."""
        self.lines.append(f"{(alias := self.name('r'))} = {text};")
        return alias

    def assign(self, text, schema):
        self.relations[alias := self.step(text)] = schema
        return alias

    def generate(self, source, values, block=""):
        """`values` are pairs of an expression and its type."""
        if source.startswith("("):
            source = self.step(source[1:-1])
        schema = {self.name("f"): type for _, type in values}
        items = ", ".join(
            f"{text} AS {name}" for (text, _), name in zip(values, schema, strict=True)
        )
        body = f"{{ {block} GENERATE {items}; }}" if block else f"GENERATE {items}"
        return self.assign(f"FOREACH {source} {body}", schema)

    # Expressions

    def field(self, schema):
        return self.rng.choice(list(schema.items()))

    def value(self, schema, type, depth=2):
        rng = self.rng
        fields = [name for name, own in schema.items() if own == type]
        if depth == 0 or rng.random() < 0.3:
            if fields:
                return rng.choice(fields)
            # Casting a number to a double, or text to anything, keeps sums exact.
            return f"(({type}){self.field(schema)[0]})"
        a, b = (self.value(schema, type, depth - 1) for _ in range(2))
        forms = [
            f"({self.condition(schema, depth - 1)} ? {a} : {b})",
            f"({a} IS NULL ? {self.constant(type)} : {a})",
        ]
        if type == "chararray":
            forms += [
                f"CONCAT({a}, {b})",
                f"UPPER({a})",
                f"TRIM({a})",
                f"SUBSTRING({a}, 0, 2)",
                f"REPLACE({a}, 'a|b', 'x')",
            ]
        elif type == "double":
            forms += [f"({a} + {b})", f"({a} - {self.value(schema, 'int', 0)})", f"FLOOR({a})"]
        else:
            forms += [f"({a} {sign} {b})" for sign in "+-*/"] + [f"({a} % 3)"]
        return rng.choice(forms)

    def constant(self, type):
        value = self.rng.choice([v for v in VALUES[type] if str(v)[0] != "-"])
        return {"chararray": f"'{value}'", "long": f"{value}L"}.get(type, str(value))

    def condition(self, schema, depth=1):
        name, type = self.field(schema)
        sign = self.rng.choice(["==", "!=", "<", ">="])
        forms = [f"{name} IS NOT NULL", f"{name} IN ({self.constant(type)}, {self.constant(type)})"]
        forms += [f"{self.value(schema, type, depth)} {sign} {self.constant(type)}"] * 2
        if depth:
            a, b = (self.condition(schema, depth - 1) for _ in range(2))
            forms += [f"({a} AND {b})", f"({a} OR {b})", f"(NOT ({forms[-1]}))"]
        return self.rng.choice(forms)

    def aggregate(self, bag, schema):
        name, type = self.field(schema)
        forms = [(f"COUNT({bag})", "long"), (f"COUNT_STAR({bag})", "long")]
        forms += [(f"{function}({bag}.{name})", type) for function in ("MIN", "MAX")]
        if type in NUMBERS:
            forms += [(f"SUM({bag}.{name})", "double" if type == "double" else "long")] * 2
        return self.rng.choice(forms)

    # Statements

    def load(self):
        schema = {self.name("f"): type for type in (*TYPES, self.rng.choice(TYPES))}
        rows = (
            "\t".join(str(self.rng.choice([*VALUES[type], ""])) for type in schema.values())
            for _ in range(self.rng.randint(5, 20))
        )
        (path := self.folder / self.name("table")).write_text("".join(f"{row}\n" for row in rows))
        self.assign(f"LOAD '{path}' AS ({', '.join(map(':'.join, schema.items()))})", schema)

    def foreach(self, alias, schema, types=None):
        types = types or self.rng.choices(TYPES, k=3)
        return self.generate(alias, [(self.value(schema, type), type) for type in types])

    def filter(self, alias, schema):
        self.assign(f"FILTER {alias} BY {self.condition(schema)}", schema)

    def flatten(self, alias, schema):
        words = f"FLATTEN(TOKENIZE({self.value(schema, 'chararray')}))"
        self.generate(alias, [self.field(schema), (words, "chararray")])

    def group(self, alias, schema):
        key, type = self.field(schema)
        by, type = self.rng.choice([(f"BY {key}", type), (f"BY {key}", type), ("ALL", "chararray")])
        values = [("group", type), *(self.aggregate(alias, schema) for _ in range(2))]
        self.generate(f"(GROUP {alias} {by})", values)

    def nested(self, alias, schema):
        key, type = self.field(schema)
        block = f"a = FILTER {alias} BY {self.condition(schema)}; b = DISTINCT a;"
        block += f" c = ORDER b BY {self.sort_keys(schema)}; d = LIMIT c 2;"
        values = [
            ("group", type),
            *(self.aggregate(bag, schema) for bag in (self.rng.choice("ab"), "d")),
        ]
        self.generate(f"(GROUP {alias} BY {key})", values, block)

    def partner(self, schema):
        """A key of this relation, and another relation whose first field has its type."""
        key, type = self.field(schema)
        other = self.foreach(*self.rng.choice(list(self.relations.items())[:3]), [type, "int"])
        return key, type, other, self.relations[other]

    def join(self, alias, schema):
        key, _, other, theirs = self.partner(schema)
        how = self.rng.choice(["", "LEFT", "RIGHT", "FULL"])
        self.generate(
            f"(JOIN {alias} BY {key} {how}, {other} BY $0)", [*schema.items(), *theirs.items()][-4:]
        )

    def cogroup(self, alias, schema):
        key, type, other, theirs = self.partner(schema)
        values = [("group", type), self.aggregate(alias, schema), self.aggregate(other, theirs)]
        self.generate(f"(COGROUP {alias} BY {key}, {other} BY $0)", values)

    def union(self, alias, schema):
        other = self.foreach(*self.rng.choice(list(self.relations.items())), list(schema.values()))
        self.assign(f"UNION {alias}, {other}", schema)

    def distinct(self, alias, schema):
        self.assign(f"DISTINCT {alias}", schema)

    def sort_keys(self, schema):
        names = self.rng.sample(list(schema), len(schema))
        return ", ".join(f"{name} {self.rng.choice(['ASC', 'DESC'])}" for name in names)

    def top(self, alias, schema):
        ordered = self.step(f"ORDER {alias} BY {self.sort_keys(schema)}")
        self.assign(f"LIMIT {ordered} 4", schema)

    def rank(self, alias, schema):
        by = f"{self.field(schema)[0]} {self.rng.choice(['', 'DESC', 'DENSE'])}"
        self.generate(f"(RANK {alias} BY {by})", [("$0", "long"), self.field(schema)])
