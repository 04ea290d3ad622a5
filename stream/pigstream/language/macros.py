"""Macros, IMPORT and `run`, which are all pasted in as text before the script is parsed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lark import Token, Tree

from pigstream.language.commands import read_command
from pigstream.language.masking import mask_aliases
from pigstream.language.parameters import fill_in, macros_in, substitute
from pigstream.language.parser import parse_tree, statements_in
from pigstream.language.script import Edit, Script, read_text
from pigstream.model.errors import Place, ScriptError, located, suggest

DEEPEST = 32
"""Macros within macros, or files within files."""
MOST_CALLS = 2000
MOST_FILES = 500
_SEARCH_PATH = "pig.import.search.path"
_COMMENTS = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


@dataclass(frozen=True)
class _Macro:
    parameters: list[str]
    returns: list[str]
    body: Script


def expand(script: Script, properties: Mapping[str, str] = {}) -> Script:
    """The script's parameters must have been filled in."""
    return _Expansion(script, properties.get(_SEARCH_PATH, "")).run()


class _Expansion:
    def __init__(self, script: Script, search_path: str) -> None:
        self._script = script
        self._values = dict(script.parameters)
        self._search_path = search_path
        self._imported: set[Path] = set()
        self._files = 0
        self._macros: dict[str, _Macro] = {}
        self._calls: Counter[str] = Counter()
        self._weights: dict[str, int] = {}

    def run(self) -> Script:
        script = self._gathered(self._script, 0)
        return replace(self._expanded(script, ()), parameters=self._values)

    # Files and definitions

    def _gathered(self, script: Script, depth: int) -> Script:
        """With the files that it names pasted in, and its macros' definitions taken out."""
        definitions = list(macros_in(script))
        for head, end in definitions:
            with located(script.place(head.start())):
                self._define(head, script.cut(head.end(), end - 1))
        script = script.edited((head.start(), end, "") for head, end in definitions)
        return script.edited(self._gather(script, depth))

    def _gather(self, script: Script, depth: int) -> Iterator[Edit]:
        for tree, start, end in statements_in(script):
            with located(place := script.place(start)):
                text = script.text[start:end]
                if tree.data == "import_":
                    yield start, end, self._import(str(tree.children[0])[1:-1], place, depth)
                elif tree.data == "command" and text.split()[0].lower() == "run":
                    command = read_command(text, place)
                    path = find_script(command.operands[0], place)
                    yield start, end, self._file(path, command.parameters(self._values), depth)
                elif setting := re.fullmatch(rf"(?i:set)\s+'?{_SEARCH_PATH}'?\s+(\S+)\s*", text):
                    self._search_path = setting[1].strip("'")

    def _import(self, name: str, place: Place, depth: int) -> Script | str:
        path = find_script(name, place, self._search_path.split(","))
        if path.resolve() in self._imported:
            return ""
        self._imported.add(path.resolve())
        return self._file(path, None, depth)

    def _file(self, path: Path, own_values: Mapping[str, str] | None, depth: int) -> Script:
        """Without values of its own, what it declares outlasts it."""
        self._files += 1
        if depth >= DEEPEST or self._files > MOST_FILES:
            limit = f"{MOST_FILES} files, {DEEPEST} deep"
            raise ScriptError(
                f"IMPORT and run go past the limit of {limit}", "does one run itself?"
            )
        given = self._values if own_values is None else own_values
        # The line break ends a last comment or command.
        script = substitute(str(path), read_text(path) + "\n", given)
        if own_values is None:
            self._values.update(script.parameters)
            return self._gathered(script, depth + 1)
        outer, self._values = self._values, dict(script.parameters)
        script = self._expanded(self._gathered(script, depth + 1), ())
        self._values = outer
        return script

    def _define(self, head: re.Match[str], text: Script) -> None:
        name = head["macro"]
        parameters, returns = (
            re.findall(r"\w+", _COMMENTS.sub(" ", head[part])) for part in ("takes", "returns")
        )
        for inner, _ in macros_in(text):
            raise ScriptError("a macro cannot define a macro", place=text.place(inner.start()))
        if name in self._macros:
            first = self._macros[name].body.place(0)
            raise ScriptError(f"the macro {name} is defined twice", f"the first is at {first}")
        returns = [] if [alias.lower() for alias in returns] == ["void"] else returns
        for alias in returns:
            if not re.search(rf"\$\{{?{alias}\b", text.text):
                hint = f"write ${alias} = ... in its body"
                raise ScriptError(f"the macro {name} never assigns {alias}", hint)
        self._macros[name] = _Macro(parameters, returns, text)
        self._weights.clear()

    # Calls

    def _expanded(self, script: Script, callers: tuple[str, ...]) -> Script:
        return script.edited(self._expand(script, callers))

    def _expand(self, script: Script, callers: tuple[str, ...]) -> Iterator[Edit]:
        for tree, start, end in statements_in(script):
            with located(script.place(start)):
                if tree.data == "macro_call":
                    yield start, end, self._call(script, tree, callers)
                elif callers and tree.data in ("command", "dump", "set"):
                    word = script.text[start:end].split()[0]
                    raise ScriptError(f"a macro cannot hold {word}", "move it out of the macro")
                elif callers and tree.data == "import_":
                    raise ScriptError("IMPORT cannot be inside a macro", "move it above the macro")

    def _call(self, script: Script, call: Tree[Token], callers: tuple[str, ...]) -> Script:
        *outputs, name = (str(child) for child in call.children if isinstance(child, Token))
        trees = (child.meta for child in call.children if isinstance(child, Tree))
        arguments = [script.text[meta.start_pos : meta.end_pos] for meta in trees]
        macro = self._callable(name, callers)
        for what, wanted, given in (
            ("takes", macro.parameters, arguments),
            ("returns", macro.returns, outputs),
        ):
            if len(wanted) != len(given):
                message = f"the macro {name} {what} {len(wanted)} value(s), not {len(given)}"
                raise ScriptError(message, f"it {what} ({', '.join(wanted)})")
        texts = [a[1:-1].replace("\\'", "'") if a[0] == "'" else a for a in arguments]
        values = dict(zip(macro.parameters + macro.returns, texts + outputs, strict=True))
        body = macro.body.called(name, script.place(call.meta.start_pos))
        body = self._expanded(fill_in(body, self._values | values), (*callers, name))
        self._calls[name] += 1
        pattern = f"macro_{name}_{{}}_{self._calls[name] - 1}"
        return mask_aliases(body, parse_tree(body), pattern, {*arguments, *outputs})

    def _callable(self, name: str, callers: tuple[str, ...]) -> _Macro:
        if name not in self._macros:
            hint = suggest(name, self._macros) or "DEFINE it, or IMPORT the file that does"
            raise ScriptError(f"unknown macro {name}", hint)
        if name in callers:
            raise ScriptError(f"the macro {name} calls itself: {' -> '.join((*callers, name))}")
        if len(callers) >= DEEPEST:
            raise ScriptError(f"macros nest deeper than the limit of {DEEPEST} levels")
        if self._calls.total() + self._weight(name, 0) > MOST_CALLS:
            raise ScriptError(f"the macros expand past the limit of {MOST_CALLS:,} calls")
        return self._macros[name]

    def _weight(self, name: str, depth: int) -> int:
        """How many calls one call leads to, as far as its text shows."""
        if name not in self._weights and depth <= DEEPEST:
            self._weights[name] = 0  # if it calls itself, that is the error to report
            text = _COMMENTS.sub(" ", self._macros[name].body.text)
            called = (
                callee for callee in re.findall(r"\b(\w+)\s*\(", text) if callee in self._macros
            )
            self._weights[name] = 1 + sum(self._weight(callee, depth + 1) for callee in called)
        return self._weights.get(name, 0)


def find_script(name: str, place: Place, search_path: Sequence[str] = ()) -> Path:
    """From the current folder, the search path, or else the folder of the file that names it."""
    for folder in ("", *search_path, str(Path(place.file).parent)):
        if (path := Path(folder, name)).is_file():
            return path
    hint = f"a path starts from the current folder, the script's, or one in {_SEARCH_PATH}"
    raise ScriptError(f"there is no file {name}", hint)
