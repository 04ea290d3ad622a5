"""A broker with TLS, SASL and ACLs. Its plain listener is the administrator's."""

import contextlib
import subprocess

from confluent_kafka import admin

from tests.support import services
from tests.support.broker import Broker, eventually

PASSWORD, KEY_PASSWORD = "sesame-4f9a1c", "tumbler-77d0e2"
"""Of the users `plain` and `scram`, and of the key in the certificate of the user `CN=client`."""


class Guarded(Broker):
    def __init__(self, server, folder, tls, sasl):
        super().__init__(server)
        self.folder, self.tls, self.sasl = folder, f"127.0.0.1:{tls}", f"127.0.0.1:{sasl}"

    def allow(self, user, kind, prefix, *operations):
        resource, pattern = admin.ResourceType[kind], admin.ResourcePatternType.PREFIXED
        rules = [
            admin.AclBinding(resource, prefix, pattern, f"User:{user}", "*", operation, "ALLOW")
            for operation in operations
        ]
        for done in self.admin.create_acls(rules).values():
            done.result()


@contextlib.contextmanager
def guarded(folder):
    _certify(folder)
    tls, sasl = services.free_port(), services.free_port()
    login = "org.apache.kafka.common.security"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.both",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": (
            f'{login}.plain.PlainLoginModule required user_plain="{PASSWORD}";'
        ),
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": (
            f"{login}.scram.ScramLoginModule required;"
        ),
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL:SASL_SSL"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "auto.create.topics.enable": "false",
        "broker.session.timeout.ms": 4000,  # so that it can start again soon after a kill
        "broker.heartbeat.interval.ms": 500,
    }
    listeners = [f"SSL://127.0.0.1:{tls}", f"SASL://127.0.0.1:{sasl}"]
    with services.kafka(listeners, **settings) as server:
        broker = Guarded(server, folder, tls, sasl)
        eventually(lambda: broker.admin.list_topics(timeout=60).brokers)
        scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
        user = admin.UserScramCredentialUpsertion("scram", scram, PASSWORD.encode())
        broker.admin.alter_user_scram_credentials([user])["scram"].result()
        for name in ("plain", "scram", "CN=client"):
            broker.allow(name, "TOPIC", "t-", "READ", "WRITE")
            broker.allow(name, "GROUP", "pigstream:", "READ")
            broker.allow(name, "TRANSACTIONAL_ID", "pigstream:", "WRITE")
        broker.allow("scram", "GROUP", "pigstream-", "READ")
        yield broker


def _certify(folder):
    def certificate(name, *more):
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certificate("ca", "-nodes")
    certificate("broker", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certificate("client", "-passout", f"pass:{KEY_PASSWORD}", *signed)
    parts = [(folder / name).read_text() for name in ("broker.key", "broker.pem")]
    (folder / "broker.both").write_text("".join(parts))
