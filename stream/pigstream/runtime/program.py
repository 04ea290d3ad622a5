"""From a script to its topology. Every process of a job does this for itself."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pigstream.connectors.catalog import Catalog
from pigstream.language import syntax as s
from pigstream.language.commands import Command
from pigstream.language.macros import expand, find_script
from pigstream.language.parameters import substitute
from pigstream.language.parser import parse
from pigstream.language.script import Script, read_text
from pigstream.model.endpoints import Endpoints
from pigstream.plan.binder import Binder
from pigstream.plan.nodes import CallUdf, Output
from pigstream.plan.rules import RULES, Pass, optimise
from pigstream.plan.spelling import digest
from pigstream.runtime.grunt import files
from pigstream.runtime.grunt.locations import follow_cd, unwritten_loads
from pigstream.topology.bolts import Topology, cut
from pigstream.topology.explain import as_json

_RECURSION_LIMIT = 50_000  # each statement of a long script adds a few frames


@dataclass(frozen=True)
class Recipe:
    """All that a topology is made from."""

    script: Script
    endpoints: Endpoints
    binds: Mapping[str, str]
    rules: Sequence[Pass] = RULES
    classes: Mapping[str, str] = field(default_factory=dict)
    """Java classes, each with the Python that stands in for it."""
    prelude: Sequence[s.Statement] = ()
    """What comes before the script: properties, or what it inherits from one that `exec`s it."""


class Program:
    def __init__(self, recipe: Recipe) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self.recipe = recipe
        self.statements = follow_cd([*recipe.prelude, *parse(recipe.script)])
        self.settings = {x.key: x.value for x in self.statements if isinstance(x, s.Set)}
        catalog = Catalog(recipe.endpoints, recipe.binds, self.settings)
        folder = Path(recipe.script.file).parent
        self._digests = _udf_digests(self.statements, recipe.classes, folder)
        self.binder = Binder(self.statements, catalog, folder, recipe.classes)
        self.plan = self.binder.plan(unwritten_loads(self.statements))
        catalog.check_binds()
        for statement in self.statements:
            if isinstance(statement, Command):
                files.check(statement, streaming=bool(self.plan.streams))

    @cached_property
    def topology(self) -> Topology:
        return self.topology_of(self.plan.outputs)

    def topology_of(self, outputs: Sequence[Output]) -> Topology:
        return cut(optimise(replace(self.plan, outputs=tuple(outputs)), self.recipe.rules))

    def doubts(self) -> list[str]:
        """What only a run can show to be right or wrong."""
        return [
            f"{error.place}: {error.message}, unless the script's own output says otherwise"
            for error in self.binder.doubts.values()
        ]

    def nested(self, number: int, command: Command, file: str) -> "Program":
        """The script that a command names. It inherits all but aliases."""
        path = find_script(file, command.place, [command.folder])
        values = command.parameters(self.recipe.script.parameters)
        script = expand(substitute(str(path), read_text(path), values), self.settings)
        inherited = s.Register | s.Define | s.Set
        prelude: list[s.Statement] = [
            x for x in self.statements[:number] if isinstance(x, inherited)
        ]
        if command.folder:
            prelude.append(Command(command.place, "cd", {}, (command.folder,)))
        return Program(replace(self.recipe, script=script, binds={}, prelude=prelude))

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two processes if a UDF file changed between their loading it."""
        digests = sorted(
            self._digests | {call.udf.digest for call in self.topology.plan.all(CallUdf)}
        )
        return hashlib.sha256(f"{as_json(self.topology)}{digests}".encode()).hexdigest()

    @cached_property
    def digest(self) -> str:
        """Differs after any edit, and in another release."""
        from importlib.metadata import version  # slow to import, and only streams need it

        prelude = [(x.key, x.value) for x in self.recipe.prelude if isinstance(x, s.Set)]
        return digest(self.recipe.script.text, prelude, self.fingerprint, version("pigstream"))


def _udf_digests(
    statements: Sequence[s.Statement], classes: Mapping[str, str], folder: Path
) -> set[str]:
    """Of the Python files that a script names, whatever it uses them for."""
    names = [x.path for x in statements if isinstance(x, s.Register) and x.language]
    names += [target.rpartition(":")[0] for target in classes.values()]
    digests = set()
    for file in (base / name for name in names for base in (Path(), folder)):
        with suppress(OSError, ValueError):  # the binder reports a file that it needs
            digests.add(hashlib.sha256(file.read_bytes()).hexdigest())
    return digests
