from collections.abc import Iterable, Mapping
from typing import Protocol


class Store(Protocol):
    """One job's immutable blobs, and one compare-and-set cell called the head."""

    def put(self, blobs: Mapping[str, bytes]) -> None:
        """Write blobs under names never used before. They are durable when this returns."""

    def get(self, name: str) -> bytes | None: ...

    def delete(self, names: Iterable[str]) -> None: ...

    def names(self) -> list[str]: ...

    def head(self) -> bytes | None: ...

    def swap(self, expected: bytes | None, new: bytes) -> bool:
        """Set the head, atomically and durably, if it holds `expected` (None: nothing yet)."""

    def close(self) -> None: ...
