"""Java's character classes, written so that Polars and the `regex` package read them alike."""

from collections.abc import Set

ESCAPES = {
    "d": "[0-9]",
    "h": r"[ \t\u00a0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000]",
    "s": r"[ \t-\r]",
    "v": r"[\n-\r\u0085\u2028\u2029]",
    "w": "[0-9A-Z_a-z]",
}
_NAMED = {  # by default, and with the flag U
    "ASCII": (r"\x00-\x7f", r"\x00-\x7f"),
    "Alnum": ("0-9A-Za-z", r"\p{Alphabetic}\d"),
    "Alpha": ("A-Za-z", r"\p{Alphabetic}"),
    "Blank": (r" \t", r"\p{Zs}\t"),
    "Cntrl": (r"\x00-\x1f\x7f", r"\p{Cc}"),
    "Digit": ("0-9", r"\d"),
    "Graph": (r"\x21-\x7e", r"[^\s\p{Cc}\p{Cn}]"),
    "Lower": ("a-z", r"\p{Lowercase}"),
    "Print": (r"\x20-\x7e", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    "Punct": (r"\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e", r"\p{P}"),
    "Space": (r" \t-\r", r"\s"),
    "Upper": ("A-Z", r"\p{Uppercase}"),
    "XDigit": ("0-9A-Fa-f", r"\d\p{Hex_Digit}"),
}
_OF_CHARACTER = {
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaDigit": r"\d",
    "javaISOControl": r"\p{Cc}",
    "javaLetter": r"\p{L}",
    "javaLetterOrDigit": r"\p{L}\d",
    "javaLowerCase": r"\p{Lowercase}",
    "javaSpaceChar": r"\p{Z}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaWhitespace": r"\t-\r\x1c-\x1f[\p{Z}&&[^\u00a0\u2007\u202f]]",
}


def class_named(name: str, flags: Set[str]) -> str:
    r"""`\p{name}`."""
    if "i" in flags and name in ("Lower", "Upper"):
        name = "Alpha"
    if "i" in flags and name.removeprefix("Is") in ("Ll", "Lt", "Lu"):
        return r"[\p{Ll}\p{Lt}\p{Lu}]"
    if name in _NAMED:
        return f"[{_NAMED[name]['U' in flags]}]"
    if name in _OF_CHARACTER:
        return f"[{_OF_CHARACTER[name]}]"
    name = f"Block={name[2:]}" if name.startswith("In") else name.removeprefix("Is")
    return rf"[\p{{{name}}}]"


def literal(character: str) -> str:
    return character if character.isalnum() else rf"\U{ord(character):08x}"


def span(first: str, last: str, flags: Set[str]) -> str:
    """A range within a class. The flag i adds the other case of ASCII letters alone."""
    spans = [(first, last)]
    for a, z in ("az", "AZ") if "i" in flags else ():
        if max(first, a) <= min(last, z):
            spans.append((max(first, a).swapcase(), min(last, z).swapcase()))
    return "".join(literal(a) if a == z else f"{literal(a)}-{literal(z)}" for a, z in spans)
