"""Saying what a job is waiting for, and knowing when to stop waiting."""

import logging
import threading
import time
from collections.abc import Callable

from pigstream.model.outages import Outage

log = logging.getLogger("pigstream")

GRACE_SECONDS = 10
"""How long a job that is told to stop may go on finishing its work."""
_FIRST_MENTION, _RAREST_MENTION = 5000, 600_000


class GaveUp(Exception):
    """The grace ran out. The next run goes on from the last commit."""


class Absence:
    """Says that a server is away: at once, and then every minute."""

    def __init__(self) -> None:
        self._said_at: float | None = None

    def goes_on(self, away: Outage) -> None:
        if self._said_at is None or time.monotonic() - self._said_at > 60:
            self._said_at = time.monotonic()
            log.warning("%s; the job goes on once it is back", away.message)

    def ended(self) -> None:
        if self._said_at is not None:
            self._said_at = None
            log.info("the source is back")


class Patience:
    def __init__(self, stopping: threading.Event, now: Callable[[], int]) -> None:
        self._stopping, self._now = stopping, now
        self._deadline: float | None = None
        self.progressed()

    def progressed(self) -> None:
        self._since, self._silence = self._now(), _FIRST_MENTION

    def mention(self, waiting_for: str) -> None:
        """Ever more seldom, for as long as no batch runs."""
        if abs(self._now() - self._since) > self._silence:
            self._since, self._silence = self._now(), min(3 * self._silence, _RAREST_MENTION)
            log.info("%s", waiting_for)

    def check(self, doing: str) -> None:
        self.mention(doing)
        if self._stopping.is_set():
            self._deadline = self._deadline or time.monotonic() + GRACE_SECONDS
            if time.monotonic() > self._deadline:
                raise GaveUp(doing)
