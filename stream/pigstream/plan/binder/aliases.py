"""What each alias stands for at each statement, since a script may assign one many times."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, suggest


class Assignment(NamedTuple):
    number: int
    """Of its statement."""
    alias: str
    relation: s.Relation


class Aliases:
    def __init__(self) -> None:
        self._assigned: dict[str, list[Assignment]] = defaultdict(list)

    def assign(self, number: int, statement: s.Assign) -> None:
        for alias, relation in statement.relations.items():
            for name in {alias, "@"}:
                self._assigned[name].append(Assignment(number, alias, relation))

    def relations(self) -> list[s.Relation]:
        return [assignment.relation for assignment in self._assigned.get("@", [])]

    def before(self, number: int) -> list[str]:
        return [a for a, at in self._assigned.items() if at[0].number < number and a != "@"]

    def find(self, number: int, alias: s.Alias) -> Assignment:
        history = self._assigned.get(alias.name, [])
        if count := bisect_left(history, number, key=lambda assignment: assignment.number):
            return history[count - 1]
        later = "it must be defined before it is used" if history else None
        hint = later or suggest(alias.name, self.before(number))
        raise ScriptError(f"unknown alias {alias.name}", hint, alias.place)
