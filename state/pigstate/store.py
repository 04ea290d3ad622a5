"""What the journal asks of a store. docs/extending.md shows how to add one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Store(Protocol):
    """One job's immutable blobs, and one compare-and-set cell called the head.

    A method raises `Unavailable` if it may work later, and otherwise `StateError`.
    """

    def put(self, blobs: Mapping[str, bytes]) -> None:
        """Write blobs under names never used before. They are durable when this returns."""

    def get(self, names: Sequence[str]) -> dict[str, bytes]:
        """Those of these blobs that exist."""

    def delete(self, names: Iterable[str]) -> None: ...

    def names(self) -> list[str]: ...

    def head(self) -> bytes | None: ...

    def swap(self, expected: bytes | None, new: bytes) -> bool:
        """Set the head, atomically and durably, if it holds `expected` (None: nothing yet)."""

    def close(self) -> None: ...


class Stores(Protocol):
    """What `--state` names: a place that holds the stores of many jobs."""

    def jobs(self) -> list[str]: ...

    def open(self, job: str, *, create: bool) -> Store:
        """Without `create` the job is one of `jobs()`, and will only be read."""

    def describe(self, job: str) -> str:
        """Where the job's state is, for messages. It holds no secret."""


def in_groups(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Runs of items for one call each: as large as `limit` allows, and never empty."""
    group: list[T] = []
    total = 0
    for item in items:
        if group and total + size(item) > limit:
            yield group
            group, total = [], 0
        group.append(item)
        total += size(item)
    if group:
        yield group
