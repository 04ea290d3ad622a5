"""A connection to HBase's Thrift gateway that outlasts being dropped."""

import socket
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, TypeVar

from pigstate.address import CHOICES, Address
from pigstate.errors import StateError, Unavailable

try:
    import happybase
    from thriftpy2.thrift import TException
except ImportError:
    raise StateError("HBase needs happybase\n  hint: pip install 'pigstream[hbase]'") from None

import Hbase_thrift as thrift  # happybase makes this module as it is imported

__all__ = ["Gateway", "Refused", "thrift"]

START_SECONDS = 5.0
CALL_SECONDS = 20.0
RETRY_SECONDS = 10.0

_FOR_GOOD = (
    "TableNotFoundException",
    "TableNotEnabledException",
    "NamespaceNotFoundException",
    "NoSuchColumnFamilyException",
    "AccessDeniedException",
    "IllegalArgumentException",
)

T = TypeVar("T")


class Refused(StateError):
    """HBase understood a call, and will never carry it out."""


class Gateway:
    """For one thread at a time. Any call may be sent twice, so each must be safe to repeat."""

    def __init__(self, address: Address) -> None:
        """Fails within a few seconds, with the likely cause, if no gateway answers."""
        self.address = address
        self._connection: Any = None
        try:
            _greet(address, START_SECONDS)
        except Exception as error:  # whatever another kind of server's reply makes Thrift raise
            hint = _likely_cause(address, error)
            raise Unavailable(f"cannot reach HBase at {address}\n  hint: {hint}") from error

    def call(self, method: str, *arguments: object) -> Any:
        """A method of Hbase.thrift."""
        return self._retrying(lambda client: getattr(client, method)(*arguments))

    def scan(
        self,
        table: bytes,
        start: bytes,
        stop: bytes,
        columns: Sequence[bytes],
        rows: int,
        **more: Any,
    ) -> Generator[list[Any]]:
        """Pages of TRowResult. After any fault a new scanner starts past the last row seen."""
        scanner: int | None = None

        def next_page(client: Any) -> Any:
            nonlocal scanner
            # A scanner whose reply was lost has moved past rows that never came.
            current, scanner = scanner, None
            if current is not None:
                with suppress(thrift.IllegalArgument):  # it has expired
                    page, scanner = client.scannerGetList(current, rows), current
                    return page
            scan = thrift.TScan(start, stop or None, columns=columns, caching=rows, **more)
            current = client.scannerOpenWithScan(table, scan, {})
            page, scanner = client.scannerGetList(current, rows), current
            return page

        try:
            while page := self._retrying(next_page):
                start = page[-1].row + b"\0"
                yield page
        finally:
            if scanner is not None and self._connection:
                try:
                    self._connection.client.scannerClose(scanner)
                except (TException, OSError):
                    self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _retrying(self, attempt: Callable[[Any], T]) -> T:
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.0
        while True:
            try:
                self._connection = self._connection or _connect(self.address, CALL_SECONDS)
                return attempt(self._connection.client)
            except (TException, OSError) as error:
                self.close()
                reason = _reason(error)
                if isinstance(error, thrift.IllegalArgument | thrift.AlreadyExists) or any(
                    name in reason for name in _FOR_GOOD
                ):
                    raise Refused(f"HBase at {self.address} refuses: {reason}") from error
                # The first retry is owed however long the call took: idle connections get dropped.
                if pause and time.monotonic() > deadline:
                    raise Unavailable(f"HBase at {self.address} is away: {reason}") from error
            except BaseException:
                self.close()  # a reply may be half read
                raise
            time.sleep(pause)
            pause = min(2 * pause + 0.05, 1)


def _connect(address: Address, seconds: float) -> Any:
    return happybase.Connection(
        address.host,
        address.port,
        timeout=int(seconds * 1000),
        transport=address.transport,
        protocol=address.protocol,
    )


def _greet(address: Address, seconds: float) -> None:
    with closing(_connect(address, seconds)) as connection:
        connection.tables()


def _reason(error: Exception) -> str:
    message = getattr(error, "message", None) or str(error) or type(error).__name__
    text = message.decode(errors="replace") if isinstance(message, bytes) else message
    return text.strip().split("\n")[0][:500]


def _likely_cause(address: Address, error: Exception) -> str:
    start = "the Thrift gateway, which `hbase thrift start` runs on port 9090"
    if isinstance(error, thrift.IOError):
        return f"the gateway answers, but HBase behind it does not: {_reason(error)}"
    try:
        probe = socket.create_connection((address.host, address.port), 1)
    except (OSError, UnicodeError) as failure:
        return f"nothing answers there ({failure}); give the address of {start}"
    with probe, suppress(OSError):
        probe.sendall(b"srvr")
        if probe.recv(64).lower().startswith(b"zookeeper"):
            return f"that is ZooKeeper's port; give that of {start}"
    for transport in CHOICES["transport"]:
        for protocol in CHOICES["protocol"]:
            if (other := replace(address, transport=transport, protocol=protocol)) != address:
                with suppress(Exception):
                    _greet(other, 1)
                    return f"end the address with ?transport={transport}&protocol={protocol}"
    return (
        f"something listens there, but does not answer as {start}. It may be another "
        "service, or a gateway that has lost HBase, or one that wants Kerberos, TLS, HTTP or "
        "Thrift 2, which happybase does not speak"
    )
