"""A small stand-in for a Confluent Schema Registry: its REST API on loopback, in memory.

It keeps schemas as they are given, and checks no compatibility.
"""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from pigstream.connectors.formats import format_of
from pigstream.model.endpoints import Endpoints


def value_of(topic):
    return SerializationContext(topic, MessageField.VALUE)


class Registry:
    def __init__(self, url):
        self.url = url
        self.schemas, self.subjects, self.requests = [], {}, []
        self.status = None
        """If set, the answer to everything. 0 hangs up."""
        self.credentials = None
        self.client = SchemaRegistryClient({"url": url})

    def format(self, name, topic="t", **settings):
        endpoints = Endpoints(registry={"url": self.url, **settings})
        return format_of({"format": name}, endpoints, topic)

    def avro(self, schema, topic="t", references=()):
        """Registers the schema, and gives confluent-kafka's serializer for it."""
        schema = Schema(json.dumps(schema), "AVRO", list(references))
        self.client.register_schema(f"{topic}-value", schema)
        serializer = AvroSerializer(self.client, schema)
        return lambda value: serializer(value, value_of(topic))

    def from_avro(self, record):
        return AvroDeserializer(self.client)(record, value_of("t"))

    def protobuf(self, message, topic="t"):
        return ProtobufSerializer(type(message), self.client)(message, value_of(topic))

    def answer(self, path, body):
        def version(subject, number):
            id = self.subjects[subject][number - 1]
            return 200, {"subject": subject, "version": number, "id": id, **self.schemas[id - 1]}

        match path, body:
            case ["schemas", "ids", id, *_], None if not 0 < int(id) <= len(self.schemas):
                return _missing(40403)
            case ["schemas", "ids", id], None:
                return 200, self.schemas[int(id) - 1]
            case ["schemas", "ids", id, "versions"], None:
                held = ((s, ids) for s, ids in self.subjects.items() if int(id) in ids)
                return 200, [{"subject": s, "version": ids.index(int(id)) + 1} for s, ids in held]
            case ["subjects", subject, "versions"], dict():
                if body not in self.schemas:
                    self.schemas.append(body)
                ids, id = self.subjects.setdefault(subject, []), self.schemas.index(body) + 1
                ids += [id] * (id not in ids)
                return 200, {"id": id}
            case ["subjects", subject, *_], _ if subject not in self.subjects:
                return _missing(40401)
            case ["subjects", subject, "versions", number], None:
                last = len(self.subjects[subject])
                return version(subject, last if number == "latest" else int(number))
            case ["subjects", subject], dict():
                held = [self.schemas[id - 1] for id in self.subjects[subject]]
                return version(subject, held.index(body) + 1) if body in held else _missing(40403)
        return _missing(404)


def _missing(code):
    return 404, {"error_code": code, "message": "not found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        if body:
            body = {key: value for key, value in body.items() if value and value != "AVRO"}
        registry.requests.append(self.path)
        given = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
        status = registry.status
        if status == 0:
            return
        if registry.credentials not in (None, given):
            status = 401
        if status:
            reply = {"error_code": status, "message": f"no, {given}"}
        else:
            path = [unquote(part) for part in urlsplit(self.path).path.strip("/").split("/")]
            status, reply = registry.answer(path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.registry = Registry(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.registry
        finally:
            server.shutdown()
