"""Real Kafka and Apache Pig, fetched by Maven and run on loopback.

`python -m tests.support.services` starts a broker and prints its address.
"""

import contextlib
import functools
import hashlib
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CACHE = Path.home() / ".cache" / "pigstream-jars"
KAFKA = ["org.apache.kafka:kafka_2.13:4.4.0", "org.slf4j:slf4j-simple:1.7.36"]
PIG = [
    "org.apache.pig:pig:0.18.0",
    "org.apache.hadoop:hadoop-client:3.3.6",
    "org.python:jython-standalone:2.7.4",
]
PIG_LIBRARIES = ["org.apache.pig:piggybank:0.17.0", "org.apache.datafu:datafu-pig:1.6.1"]
# These are named by version range, which makes Maven ask every repository that any POM mentions.
EXCLUDED = ["org.glassfish:javax.el", "net.minidev:json-smart"]


@functools.cache
def available():
    if not (shutil.which("java") and shutil.which("mvn")):
        return False
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    return bool(version) and int(version[1]) >= 17


def jars(coordinates, excluded=EXCLUDED):
    """A folder of these artifacts and their dependencies, downloaded once."""

    def tags(coordinate):
        parts = zip(("groupId", "artifactId", "version"), coordinate.split(":"), strict=False)
        return "".join(f"<{name}>{value}</{name}>" for name, value in parts)

    home = CACHE / hashlib.sha256(" ".join(coordinates).encode()).hexdigest()[:12]
    if not (home / "lib").exists():
        exclusions = "".join(f"<exclusion>{tags(c)}</exclusion>" for c in excluded)
        wanted = "".join(
            f"<dependency>{tags(c)}<exclusions>{exclusions}</exclusions></dependency>"
            for c in coordinates
        )
        home.mkdir(parents=True, exist_ok=True)
        (home / "pom.xml").write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{tags('local:jars:1')}"
            f"<packaging>pom</packaging><dependencies>{wanted}</dependencies></project>"
        )
        goal = [
            "dependency:copy-dependencies",
            "-DincludeScope=runtime",
            "-DoutputDirectory=partial",
        ]
        subprocess.run(["mvn", "-q", "-B", *goal], cwd=home, check=True, stdout=2)
        (home / "partial").rename(home / "lib")
    return home / "lib"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@dataclass
class Server:
    address: str
    process: subprocess.Popen

    @contextlib.contextmanager
    def frozen(self):
        """It answers nothing, and loses nothing, until the block ends."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def kafka(**properties):
    """One broker with transactions. Underscores in `properties` stand for dots."""
    port, controller = free_port(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
            "log.dirs": f"{folder}/data",
            "log.retention.ms": -1,
            "broker.session.timeout.ms": 600_000,  # so that it outlasts being frozen
            "log.message.timestamp.after.max.ms": 10**12,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            **{name.replace("_", "."): value for name, value in properties.items()},
        }
        config, log = Path(folder, "server.properties"), Path(folder, "log")
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = ["java", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        java += ["-cp", f"{jars(KAFKA)}/*"]
        storage = [
            "kafka.tools.StorageTool",
            "format",
            "-c",
            config,
            "-t",
            "cGlnc3RyZWFtLXRlc3RzIQ",
        ]
        subprocess.run([*java, *storage], check=True, capture_output=True)
        with log.open("w") as output:
            process = subprocess.Popen([*java, "kafka.Kafka", config], stdout=output, stderr=output)
        try:
            _await_port(port, process, log)
            yield Server(f"127.0.0.1:{port}", process)
        finally:
            process.kill()
            process.wait()


def _await_port(port, process, log):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.1)
    raise RuntimeError(f"the server did not start:\n{log.read_text()[-3000:]}")


def pig_java():
    """The start of a command that runs a class with Apache Pig on its path."""
    classpath = f"{jars(PIG)}/*:{jars(PIG_LIBRARIES, excluded=['*:*'])}/*"
    return ["java", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-cp", classpath]


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with contextlib.suppress(KeyboardInterrupt), kafka() as server:
        print(server.address, flush=True)
        signal.pause()
