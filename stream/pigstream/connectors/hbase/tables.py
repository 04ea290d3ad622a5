"""What loading and storing share: finding a table, and reporting HBase's errors."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from pigstate.address import Address
from pigstate.errors import StateError, Unavailable
from pigstream.connectors.hbase.arguments import Arguments
from pigstream.model.errors import Fault, JobError, ScriptError, suggest

if TYPE_CHECKING:
    from pigstate.gateway import Gateway


@contextmanager
def hbase_errors() -> Iterator[None]:
    try:
        yield
    except StateError as error:
        raise (Fault if isinstance(error, Unavailable) else JobError)(str(error)) from error


class NamedTable:
    def __init__(
        self, gateway: str, location: str, arguments: Sequence[str], settings: Mapping[str, str]
    ) -> None:
        table = location.removeprefix("hbase://").removeprefix("default:")
        if not re.fullmatch(r"(\w+:)?\w[\w.-]*", table):
            hint = "write hbase://TABLE, and name the gateway with --hbase HOST:PORT"
            raise ScriptError(f"{location} is not the name of an HBase table", hint)
        self.name, self.table = f"hbase://{table}", table.encode()
        self.arguments = Arguments(arguments, settings)
        with hbase_errors():
            self.address = Address.parse(gateway)

    def connect(self) -> "Gateway":
        """Having checked that the table and its families exist."""
        with hbase_errors():
            from pigstate.gateway import Gateway  # `check` and `explain` need no happybase

            gateway = Gateway(self.address)
            try:
                self._check(gateway)
            except BaseException:
                gateway.close()
                raise
        return gateway

    @contextmanager
    def connected(self) -> Iterator["Gateway"]:
        with closing(self.connect()) as gateway, hbase_errors():
            yield gateway

    def families(self, gateway: "Gateway") -> list[bytes]:
        return [
            name.removesuffix(b":") for name in gateway.call("getColumnDescriptors", self.table)
        ]

    def _check(self, gateway: "Gateway") -> None:
        table = self.table.decode()
        if table not in (tables := [name.decode() for name in gateway.call("getTableNames")]):
            raise JobError(f"HBase at {self.address} has no table {table}", suggest(table, tables))
        families = [name.decode(errors="replace") for name in self.families(gateway)]
        for column in self.arguments.columns:
            if column.family not in families:
                message = f"the table {table} has no column family {column.family}"
                raise JobError(message, suggest(column.family, families))
