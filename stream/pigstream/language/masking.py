"""Renames the aliases in a macro's body, so that each call has its own."""

from collections.abc import Collection, Iterator

from lark import Token, Tree

from pigstream.language.script import Edit, Script
from pigstream.model.errors import ScriptError

_NAME_AN_ALIAS = ("assign", "alias", "split_arm", "otherwise_arm")


def mask_aliases(body: Script, tree: Tree[Token], pattern: str, kept: Collection[str]) -> Script:
    """`pattern` makes an alias's new name. Those in `kept` are the caller's."""
    return body.edited(_edits(body, tree, pattern, kept))


def _edits(body: Script, tree: Tree[Token], pattern: str, kept: Collection[str]) -> Iterator[Edit]:
    masked: dict[str, str] = {}
    for token, rule, outer in _names(tree, ""):
        start = token.start_pos or 0
        parts = token.split("::")
        if rule in _NAME_AN_ALIAS:
            # In `a = b;` Pig lets b be an alias from outside.
            if token not in kept and (rule, outer) != ("alias", "realias"):
                masked[token] = pattern.format(token)
            new = masked.get(token, token)
        elif rule == "reference":  # a bag or a `::` prefix may be named after an alias
            last = parts[-1] if outer == "member" else masked.get(parts[-1], parts[-1])
            new = "::".join([*(masked.get(part, part) for part in parts[:-1]), last])
        elif rule in ("field", "single_field") and token in masked:
            message = f"in a macro, a field cannot have the name of the alias {token}"
            raise ScriptError(message, "rename one of them", body.place(start))
        else:
            continue
        if new != token:
            yield start, start + len(token), new
    yield len(body.text), len(body.text), "\n"  # ends a last comment or REGISTER


def _names(tree: Tree[Token], outer: str) -> Iterator[tuple[Token, str, str]]:
    """Each name in the order of the text, with its rule and the part that this plays."""
    for position, child in enumerate(tree.children):
        if isinstance(child, Tree):
            if tree.data == "assign" and child.data == "alias":
                yield from _names(child, "realias")
            elif tree.data == "dot" and position and outer != "nested":
                yield from _names(child, "member")
            else:
                yield from _names(child, tree.data)
        elif child is not None and child.type == "NAME":
            yield child, tree.data, outer
