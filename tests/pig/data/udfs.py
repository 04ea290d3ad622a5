@outputSchema("length:int")
def length(text):
    return None if text is None else len(text)


@outputSchema("pair:(first:chararray, rest:chararray)")
def cut(text):
    return None if text is None else (text[:1], text[1:])


@outputSchema("letters:{(letter:chararray, position:int)}")
def letters(text):
    return [(letter, position) for position, letter in enumerate(text or "")]


@outputSchema("oldest:int")
def oldest(people):
    ages = [person[1] for person in people if person[1] is not None]
    return max(ages) if ages else None


@outputSchema("facts:map[]")
def facts(name, age):
    return {"age": age}


@outputSchema("inverse:int")
def inverse(number):
    return 1000 // abs(number)


def untyped(age):
    return None if age is None else age * 2
