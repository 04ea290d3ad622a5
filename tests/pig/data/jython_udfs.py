"""Written as for Jython 2.7."""
# ruff: noqa: F821


@outputSchemaFunction("same")
def twice(value):
    return None if value is None else value + value


@schemaFunction("same")
def same(input):
    return input


@outputSchemaFunction("of_the_bag")
def first(bag):
    return sorted(bag)[0] if bag else None


@schemaFunction("of_the_bag")
def of_the_bag(input):
    return input.getField(0).schema


@outputSchema("keys:chararray")
def keys(entries):
    if entries is None:
        return None
    return ",".join(sorted(key for key, _ in entries.iteritems() if entries.has_key(key)))


@outputSchema("total:long")
def triangle(number):
    return reduce(lambda a, b: a + b, xrange(number or 0), long(0))


@outputSchema("text:chararray")
def described(value):
    if isinstance(value, basestring):
        return unicode(value) + unichr(233)
    return unicode(cmp(value or 0, 30))


@outputSchema("text:chararray")
def shouted(raw):
    return None if raw is None else raw.tostring().upper()


@outputSchema("third:float")
def third(number):
    return None if number is None else number / 3.0


@outputSchema("text:chararray")
def not_text(number):
    return [number, 1e20, True, (1, "a"), [1], {"k": 2}][(number or 0) % 6]


@outputSchema("pair:(name:chararray, age:int)")
def short(name):
    return (name,)


@outputSchema("answer:int")
def answer():
    return 42


@outputSchema("count:int")
def count(*values):
    return len(values)


def undeclared(name, age):
    return [(name, age), name]


@outputSchema("adult:boolean")
def adult(age):
    return None if age is None else age >= 30
