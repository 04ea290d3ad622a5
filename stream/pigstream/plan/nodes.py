"""Plan nodes: immutable, compared by identity, and each sure of its own fields.

Names belong to the binder. A node sees only fields, so a statement that just renames or reorders
makes no node, and a field that passes through a node keeps its id.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace
from typing import Literal

from pigstream.model.connectors import Sink, Stream, Table, Wanted
from pigstream.model.errors import Place
from pigstream.model.functions import Aggregate, Udf
from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import Expr, fields_in

Change = Callable[[Expr], Expr]


class Cadence(enum.IntEnum):
    """How often a relation changes."""

    STATIC = 0
    """Never: a side table, or anything in a script without a stream."""
    WINDOWED = 1
    """As a range slides."""
    LIVE = 2
    """It is new in every batch."""


@dataclass(frozen=True)
class Origin:
    """The statement that a node comes from."""

    alias: str
    place: Place


@dataclass(frozen=True, eq=False)
class Node:
    origin: Origin
    inputs: tuple[Node, ...]
    fields: Schema = field(init=False)
    cadence: Cadence = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fields", self._fields())
        object.__setattr__(self, "cadence", self._cadence())

    @property
    def input(self) -> Node:
        return self.inputs[0]

    def _fields(self) -> Schema:
        return self.input.fields

    def _cadence(self) -> Cadence:
        return max(node.cadence for node in self.inputs)

    def expressions(self) -> list[Expr]:
        found: list[Expr] = []

        def note(expression: Expr) -> Expr:
            found.append(expression)
            return expression

        self.map_expressions(note)
        return found

    def map_expressions(self, change: Change) -> Node:
        return self

    def reads(self) -> set[Field]:
        """The fields of its inputs that it looks at, as opposed to passing them on."""
        return fields_in(*self.expressions())

    def pruned(self, needed: Set[Field]) -> Node:
        """The same node, making only the fields that are needed."""
        return self


# Sources


@dataclass(frozen=True, eq=False)
class Load(Node):
    source: Stream | Table
    outputs: tuple[tuple[Field, Wanted], ...]

    @property
    def wanted(self) -> list[Wanted]:
        return [wanted for _, wanted in self.outputs]

    def _fields(self) -> Schema:
        return tuple(output for output, _ in self.outputs)

    def _cadence(self) -> Cadence:
        return Cadence.LIVE if isinstance(self.source, Stream) else Cadence.STATIC

    def pruned(self, needed: Set[Field]) -> Node:
        kept = tuple(pair for pair in self.outputs if pair[0] in needed)
        return replace(self, outputs=kept or self.outputs[:1])


@dataclass(frozen=True, eq=False)
class Range(Node):
    """The rows of a window's panes from `first` to `last`, counted from the current batch."""

    window: str
    first: int
    last: int
    outputs: Schema
    """By position in the window's rows."""

    def _fields(self) -> Schema:
        return self.outputs

    def _cadence(self) -> Cadence:
        return Cadence.WINDOWED


# Row by row


@dataclass(frozen=True, eq=False)
class Project(Node):
    kept: Schema
    computed: tuple[tuple[Field, Expr], ...] = ()

    def _fields(self) -> Schema:
        return self.kept + tuple(output for output, _ in self.computed)

    def map_expressions(self, change: Change) -> Node:
        return replace(self, computed=tuple((f, change(e)) for f, e in self.computed))

    def reads(self) -> set[Field]:
        return super().reads() | set(self.kept)

    def pruned(self, needed: Set[Field]) -> Node:
        computed = tuple(pair for pair in self.computed if pair[0] in needed)
        return replace(self, kept=tuple(f for f in self.kept if f in needed), computed=computed)


@dataclass(frozen=True, eq=False)
class Filter(Node):
    condition: Expr

    def map_expressions(self, change: Change) -> Node:
        return replace(self, condition=change(self.condition))


@dataclass(frozen=True, eq=False)
class Flatten(Node):
    """A row for each tuple of a bag, with the tuple's members added."""

    bag: Expr
    outputs: Schema

    def _fields(self) -> Schema:
        return self.input.fields + self.outputs

    def map_expressions(self, change: Change) -> Node:
        return replace(self, bag=change(self.bag))


@dataclass(frozen=True, eq=False)
class CallUdf(Node):
    """Adds a UDF's result. It is called only for the rows that pass `mask`."""

    udf: Udf
    arguments: tuple[Expr, ...]
    mask: Expr
    output: Field

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def map_expressions(self, change: Change) -> Node:
        return replace(self, arguments=tuple(map(change, self.arguments)), mask=change(self.mask))

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True, eq=False)
class Check(Node):
    """Rejects each row for which `error` is not null. Without a stream, such a row is fatal."""

    error: Expr
    shown: tuple[Expr, ...]
    """The values to report with the error."""
    guards: Field | None = None
    """The field that failed to be computed. If nothing needs it, nothing fails."""

    def map_expressions(self, change: Change) -> Node:
        return replace(self, error=change(self.error), shown=tuple(map(change, self.shown)))

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.guards is None or self.guards in needed else self.input


@dataclass(frozen=True, eq=False)
class Draw(Node):
    """Adds a random double, or a unique chararray. A node, so that each row draws only once."""

    output: Field

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


ROW_WISE = (Project, Filter, Flatten, CallUdf, Check, Draw)


# By key


@dataclass(frozen=True, eq=False)
class Fold:
    """An aggregate of each group."""

    output: Field
    aggregate: Aggregate
    argument: Expr


@dataclass(frozen=True, eq=False)
class Gather:
    """A bag of each group's rows."""

    output: Field
    row: tuple[Expr, ...]
    member: Expr | None = None
    """In a COGROUP, it is null for the rows of the other inputs."""


@dataclass(frozen=True, eq=False)
class Group(Node):
    """One row for each distinct key."""

    verb: Literal["group", "cogroup", "distinct"]
    keys: Schema
    folds: tuple[Fold, ...] = ()
    bags: tuple[Gather, ...] = ()

    def _fields(self) -> Schema:
        return (*self.keys, *(f.output for f in self.folds), *(b.output for b in self.bags))

    def map_expressions(self, change: Change) -> Node:
        folds = tuple(replace(fold, argument=change(fold.argument)) for fold in self.folds)
        bags = tuple(
            replace(bag, row=tuple(map(change, bag.row)), member=bag.member and change(bag.member))
            for bag in self.bags
        )
        return replace(self, folds=folds, bags=bags)

    def reads(self) -> set[Field]:
        return super().reads() | set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        folds = tuple(fold for fold in self.folds if fold.output in needed)
        return replace(self, folds=folds, bags=tuple(b for b in self.bags if b.output in needed))


@dataclass(frozen=True, eq=False)
class View(Group):
    """A Group over a range, kept up from its input's changes instead of computed afresh."""


@dataclass(frozen=True, eq=False)
class Lookup(Node):
    """Adds to each row of its first input the row of a view that has the same key, if any."""

    keys: Schema
    outputs: tuple[tuple[Field, Field], ...]
    """Each new field, and the view's field that it copies. They mean nothing unless `found`."""
    found: Field

    def _fields(self) -> Schema:
        return (*self.input.fields, *(output for output, _ in self.outputs), self.found)

    def reads(self) -> set[Field]:
        return {*self.keys, *(source for _, source in self.outputs)}

    def pruned(self, needed: Set[Field]) -> Node:
        return replace(self, outputs=tuple(pair for pair in self.outputs if pair[0] in needed))


@dataclass(frozen=True, eq=False)
class Join(Node):
    """Of two inputs with no field in common. With no keys it is a CROSS."""

    how: Literal["inner", "left", "right", "full"]
    keys: tuple[Schema, Schema]
    nulls_match: bool = False

    def _fields(self) -> Schema:
        return self.inputs[0].fields + self.inputs[1].fields

    def reads(self) -> set[Field]:
        return {*self.keys[0], *self.keys[1]}


@dataclass(frozen=True, eq=False)
class Attach(Node):
    """Adds to each row of its first input the one row of its second that has the same keys.

    Both have those very fields, and nulls match. If the second is a group and has no such row, its
    bags are empty. This is how a nested FOREACH gets back to its outer rows.
    """

    keys: Schema

    @property
    def attached(self) -> Schema:
        return tuple(field for field in self.inputs[1].fields if field not in self.keys)

    def _fields(self) -> Schema:
        return self.input.fields + self.attached

    def reads(self) -> set[Field]:
        return set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if any(field in needed for field in self.attached) else self.input


# Whole batches


@dataclass(frozen=True, eq=False)
class Scalar(Node):
    """Adds to each row of its first input a field of the one row of its second."""

    source: Field
    output: Field

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def reads(self) -> set[Field]:
        return {self.source}

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True, eq=False)
class Union(Node):
    """Every input has its fields."""

    outputs: Schema

    def _fields(self) -> Schema:
        return self.outputs

    def reads(self) -> set[Field]:
        return set(self.outputs)

    def pruned(self, needed: Set[Field]) -> Node:
        return replace(self, outputs=tuple(f for f in self.outputs if f in needed))


@dataclass(frozen=True, eq=False)
class Order(Node):
    keys: Schema
    descending: tuple[bool, ...]
    within: Schema = ()
    """Rows are in order only among those that agree on these."""
    limit: int | None = None

    def reads(self) -> set[Field]:
        return {*self.keys, *self.within}


@dataclass(frozen=True, eq=False)
class Limit(Node):
    count: Expr
    within: Schema = ()

    def map_expressions(self, change: Change) -> Node:
        return replace(self, count=change(self.count))

    def reads(self) -> set[Field]:
        return super().reads() | set(self.within)


@dataclass(frozen=True, eq=False)
class Rank(Node):
    """Numbers its input's rows from 1, in order. Neighbours with the same keys share a number."""

    output: Field
    keys: Schema = ()
    dense: bool = False

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def reads(self) -> set[Field]:
        return set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True)
class Channel:
    """How rows get to a command, or from it."""

    file: str | None
    delimiter: str


@dataclass(frozen=True, eq=False)
class Pipe(Node):
    """STREAM: a batch's rows through one run of a command."""

    command: str
    files: tuple[str, ...]
    """To put in the command's folder: a path, or `path#name`."""
    sent: Schema
    outputs: Schema
    sending: Channel
    receiving: Channel

    def _fields(self) -> Schema:
        return self.outputs

    def reads(self) -> set[Field]:
        return set(self.sent)


# Outputs


@dataclass(frozen=True, eq=False)
class Output(Node):
    schema: Schema

    def _fields(self) -> Schema:
        return ()

    def reads(self) -> set[Field]:
        return set(self.schema)


@dataclass(frozen=True, eq=False)
class Store(Output):
    """STORE or DUMP."""

    sink: Sink


@dataclass(frozen=True, eq=False)
class StoreWindow(Output):
    """Adds the batch's rows to a window, as its newest pane."""

    window: str
    counted: bool
    retain: int
    """In batches. The window keeps more if a range needs it."""
