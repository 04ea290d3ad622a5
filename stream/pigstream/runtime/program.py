"""From a script to its topology. Every process of a job does this for itself."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pigstream.connectors.catalog import Catalog
from pigstream.language.parser import parse
from pigstream.language.script import Script
from pigstream.plan.binder import bind
from pigstream.plan.nodes import CallUdf
from pigstream.plan.rules import RULES, Pass, optimise
from pigstream.topology.bolts import Topology, cut
from pigstream.topology.explain import as_json

_RECURSION_LIMIT = 50_000  # each statement of a long script adds a few frames


@dataclass(frozen=True)
class Recipe:
    """All that a topology is made from."""

    script: Script
    kafka: str
    binds: Mapping[str, str]
    rules: Sequence[Pass] = RULES
    classes: Mapping[str, str] = field(default_factory=dict)
    """Java classes, each with the Python that stands in for it."""


class Program:
    def __init__(self, recipe: Recipe) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        catalog = Catalog(recipe.kafka, recipe.binds)
        plan = bind(parse(recipe.script), catalog, Path(recipe.script.file).parent)
        catalog.check_binds()
        self.recipe = recipe
        self.topology: Topology = cut(optimise(plan, recipe.rules))

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two processes if a UDF file changed between their loading it."""
        digests = sorted({call.udf.digest for call in self.topology.plan.all(CallUdf)})
        return hashlib.sha256(f"{as_json(self.topology)}{digests}".encode()).hexdigest()
