"""Pig Latin on live streams."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pigstream.api import PigstreamError, run

__all__ = ["PigstreamError", "run"]


def __getattr__(name: str) -> Any:
    """Polars takes a while to import, and `pigstream --help` does not need it."""
    if name not in __all__:
        raise AttributeError(name)
    from pigstream import api

    return getattr(api, name)
