"""A Confluent Schema Registry, through confluent-kafka's client. It is reached only when asked."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from pigstream.model.errors import JobError
from pigstream.model.outages import Outage

_DEFAULTS = {"timeout": "5", "max.retries": "0"}  # the job does the waiting, and can be stopped
_NUMBERS = (*_DEFAULTS, "retries.wait.ms", "retries.max.wait.ms", "cache.capacity")
_SECRETS = ("user.info", "password", "secret", "token")
_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403
_WHERE = "[registry] in pigstream.toml, or PIGSTREAM_REGISTRY"


class Unknown(ValueError):
    """The registry says that it has no such thing."""


class Registry:
    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = dict(settings)
        urls = []
        # A password stays out of the URL, which the HTTP client logs.
        for url in re.split(r",\s*(?=https?://)", settings.get("url", "").strip()):
            if parts := re.fullmatch(r"(\w+://)?(.*)@(.*)", url):
                self._settings.setdefault("basic.auth.user.info", unquote(parts[2]))
                url = (parts[1] or "") + parts[3]
            urls.append(url)
        self._url = self._settings["url"] = ",".join(urls)

    def schema(self, id: int, form: str | None = None) -> Schema:
        with self._asking(f"get schema {id}"):
            return self._client.get_schema(id, fmt=form)

    def references(self, schema: Schema, form: str | None = None) -> dict[str, str]:
        """The texts that a schema builds on, by name. Each comes after those that it builds on."""
        texts: dict[str, str] = {}
        seen = set()

        def visit(schema: Schema) -> None:
            for reference in schema.references or ():
                name, subject = reference.name or "", reference.subject or ""
                if name not in seen:
                    seen.add(name)
                    with self._asking(f"get the subject {subject}"):
                        found = self._client.get_version(
                            subject, reference.version or 1, True, form
                        )
                    visit(found.schema)
                    texts[name] = found.schema.schema_str or ""

        visit(schema)
        return texts

    def newest(self, id: int, preferred: set[str]) -> Schema:
        """The latest version of the subject that holds this schema. Raises Unknown if unclear."""
        with self._asking(f"get the subjects of schema {id}"):
            subjects = {version.subject for version in self._client.get_schema_versions(id)}
        if len(subjects := subjects & preferred or subjects) != 1:
            raise Unknown
        subject = subjects.pop() or ""
        with self._asking(f"get the subject {subject}"):
            return self._client.get_version(subject, "latest").schema

    def register(self, subject: str, type: str, text: str) -> int:
        """Looking first needs no right to write, so the schema can be registered beforehand."""
        schema = Schema(text, type)
        try:
            with self._asking(f"look in the subject {subject}"):
                return self._client.lookup_schema(subject, schema).schema_id or 0
        except Unknown:
            with self._asking(f"register a schema for {subject}", may_be_unknown=False):
                return self._client.register_schema(subject, schema)

    @cached_property
    def _client(self) -> SchemaRegistryClient:
        if not re.match("https?://", self._url):
            problem = f"{self._url!r} is not the URL of one" if self._url else "none is set"
            hint = f"give its url, such as http://localhost:8081, with {_WHERE}"
            raise JobError(f"this format needs a schema registry, and {problem}", hint)
        settings: dict[str, Any] = _DEFAULTS | self._settings
        try:
            settings |= {key: float(settings[key]) for key in _NUMBERS if key in settings}
            return SchemaRegistryClient(settings)
        except (ValueError, TypeError, OSError) as error:
            message = f"the schema registry's settings are wrong: {self._shown(error)}"
            raise JobError(message, f"see {_WHERE}") from None

    @contextmanager
    def _asking(self, what: str, may_be_unknown: bool = True) -> Iterator[None]:
        registry = f"the schema registry at {self._url}"
        try:
            yield
        except JobError:
            raise
        except SchemaRegistryError as error:
            status = error.http_status_code
            said = f"HTTP {status}, {self._shown(error.error_message)}"
            # Any other 404 comes from a wrong URL, and must not turn good records into rejects.
            if may_be_unknown and error.error_code in (_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA):
                raise Unknown(f"the registry cannot {what}: it is unknown") from None
            if status >= 500 or status in (408, 429):
                raise Outage(f"waiting for {registry}: {said}") from None
            if status in (401, 403):
                message = (
                    f"{registry} refused the credentials, when asked to {what} (HTTP {status})"
                )
                raise JobError(message, f"check basic.auth.user.info in {_WHERE}") from None
            hint = "keep the fields' types as they were, or write to another topic"
            message = f"{registry} would not {what}: {said}"
            raise JobError(message, hint if status == 409 else None) from None
        except Exception as error:  # the client lets those of its HTTP and OAuth libraries through
            causes = list(_causes(error))
            if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
                message = f"cannot trust {registry}: {self._shown(error)}"
                raise JobError(message, f"check ssl.ca.location in {_WHERE}") from None
            if any(kind.__name__ == "TransportError" for c in causes for kind in type(c).__mro__):
                raise Outage(f"waiting for {registry}: {self._shown(error)}") from None
            message = f"cannot {what} from {registry}: {self._shown(error)}"
            raise JobError(message, f"check {_WHERE}") from None

    def _shown(self, said: object) -> str:
        """A server or a library may repeat what it was given."""
        text = str(said) or type(said).__name__
        for key, value in self._settings.items():
            if key.endswith(_SECRETS):
                secret = value.partition(":")[2] if key.endswith("user.info") else value
                text = text.replace(secret or value or "\0", "***")
        return " ".join(text.split())[:300]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
