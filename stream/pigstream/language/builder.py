"""What the two builders of syntax trees share."""

import re
from typing import Any

from lark import Token
from lark.tree import Meta
from lark.visitors import Transformer

from pigstream.language.script import Script
from pigstream.model.errors import Place, ScriptError

_ESCAPES = {"n": "\n", "t": "\t", "b": "\b", "r": "\r", "f": "\f", "\\": "\\", "'": "'"}


class Builder(Transformer[Token, Any]):
    """Has a method for each rule of the grammar, which gets its place and its children."""

    def __init__(self, script: Script) -> None:
        super().__init__(visit_tokens=False)
        self.source = script

    def at(self, where: Meta | Token) -> Place:
        return self.source.place(getattr(where, "start_pos", 0))

    def unquote(self, token: Token) -> str:
        def unescape(match: re.Match[str]) -> str:
            if match[1]:
                return chr(int(match[1], 16))
            if match[2] in _ESCAPES:
                return _ESCAPES[match[2]]
            place = self.source.place((token.start_pos or 0) + 1 + match.start())
            hint = f"write \\{match[0]} for a backslash followed by {match[2]}"
            raise ScriptError(f"{match[0]} is not an escape in Pig Latin", hint, place)

        text = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, token[1:-1], flags=re.DOTALL)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
