"""Where HBase's Thrift gateway is, and how it talks."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from pigstate.errors import StateError

CALL_BYTES = 1_700_000
"""The most to send in one call. A framed gateway takes 2 MB."""
CHOICES = {"transport": ("buffered", "framed"), "protocol": ("binary", "compact")}


@dataclass(frozen=True)
class Address:
    """`[hbase://]HOST[:PORT][/FOLDER][?transport=framed&protocol=compact&table=NAME]`."""

    host: str
    port: int
    folder: str = ""
    transport: str = "buffered"
    protocol: str = "binary"
    table: str = "pigstream"

    @classmethod
    def parse(cls, text: str) -> "Address":
        if "@" in text:  # and the text, which may hold a password, is not shown
            raise StateError("the address of HBase's Thrift gateway takes no user or password")
        try:
            url = urlsplit(text if "://" in text else f"hbase://{text}")
            port, options = url.port, dict(parse_qsl(url.query, strict_parsing=True))
            if url.scheme != "hbase" or not url.hostname or url.fragment or port == 0:
                raise ValueError(text)
        except ValueError:
            raise StateError(f"{text} is not of the form hbase://HOST:PORT") from None
        for key, value in options.items():
            if key != "table" and value not in CHOICES.get(key, ()):
                hint = "it takes transport=framed, protocol=compact and table=NAME"
                raise StateError(f"the address of HBase cannot have {key}={value}\n  hint: {hint}")
        return cls(url.hostname, port or 9090, unquote(url.path.strip("/")), **options)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
