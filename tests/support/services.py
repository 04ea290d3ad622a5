"""Real Kafka, HBase and Apache Pig, fetched by Maven and run on loopback.

`python -m tests.support.services [hbase]` starts a broker, or HBase, and prints its address.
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
HBASE = ["org.apache.hbase:hbase-thrift:2.6.1"]
# What Pig's own HBaseStorage needs beside those.
PIG_HBASE = ["org.apache.hbase:hbase-mapreduce:2.6.1"]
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
    log: Path | None = None

    @contextlib.contextmanager
    def frozen(self):
        """It answers nothing, and loses nothing, until the block ends."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def killed(self):
        """It starts again, on its data, when the block ends."""
        self.process.kill()
        self.process.wait()
        try:
            yield
        finally:
            self.process = _start(self.process.args, self.log)
            _await_port(int(self.address.rpartition(":")[2]), self.process, self.log)


@contextlib.contextmanager
def kafka(more_listeners=(), **properties):
    """One broker with transactions. Underscores in `properties` stand for dots."""
    port, controller = free_port(), free_port()
    listeners = [f"PLAINTEXT://127.0.0.1:{port}", f"CONTROLLER://127.0.0.1:{controller}"]
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join([*listeners, *more_listeners]),
            "log.dirs": f"{folder}/data",
            "log.retention.ms": -1,
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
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
        with _serving([*java, "kafka.Kafka", config], port, log) as server:
            yield server


@dataclass
class HBase:
    address: str
    """Of its Thrift gateway."""
    zookeeper: str
    folder: Path

    def connect(self):
        import happybase

        host, port = self.address.split(":")
        return contextlib.closing(happybase.Connection(host, int(port), timeout=90_000))

    def gateway(self, *flags, port=None):
        """One more Thrift gateway in front of it."""
        port = port or free_port()
        main = ["org.apache.hadoop.hbase.thrift.ThriftServer", "start", "-b", "127.0.0.1"]
        command = [*self.java(), *main, "-p", str(port), *flags]
        return _serving(command, port, self.folder / f"gateway-{port}.log")

    def java(self):
        packages = "java.nio sun.nio.ch java.lang java.lang.reflect java.util jdk.internal.ref"
        opens = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in packages.split()]
        opens.append("--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED")
        return ["java", "-Xmx1500m", *opens, "-cp", f"{self.folder}:{jars(HBASE)}/*"]


@contextlib.contextmanager
def hbase():
    """Standalone HBase behind a Thrift gateway."""
    zookeeper, port = free_port(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "hbase.tmp.dir": folder,
            "hbase.unsafe.stream.capability.enforce": "false",
            "hbase.wal.provider": "filesystem",
            "hbase.zookeeper.quorum": "127.0.0.1",
            "hbase.zookeeper.property.clientPort": zookeeper,
            "hbase.master.hostname": "localhost",
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.master.ipc.address": "127.0.0.1",
            "hbase.regionserver.ipc.address": "127.0.0.1",
            "hbase.master.port": 0,
            "hbase.regionserver.port": 0,
            "hbase.master.info.port": -1,
            "hbase.regionserver.info.port": -1,
            "hbase.thrift.info.port": -1,
        }
        properties = "".join(
            f"<property><name>{name}</name><value>{value}</value></property>"
            for name, value in settings.items()
        )
        Path(folder, "hbase-site.xml").write_text(f"<configuration>{properties}</configuration>")
        server = HBase(f"127.0.0.1:{port}", f"127.0.0.1:{zookeeper}", Path(folder))
        master = [*server.java(), "org.apache.hadoop.hbase.master.HMaster", "start"]
        with _serving(master, zookeeper, Path(folder, "master.log")), server.gateway(port=port):
            with server.connect() as connection:  # the gateway waits until the master is up
                connection.create_table("ready", {"f": {}})
            yield server


@contextlib.contextmanager
def _serving(command, port, log):
    server = Server(f"127.0.0.1:{port}", _start(command, log), log)
    try:
        _await_port(port, server.process, log)
        yield server
    finally:
        server.process.kill()
        server.process.wait()


def _start(command, log):
    with log.open("a") as output:
        return subprocess.Popen(command, stdout=output, stderr=output)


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
    service = hbase if sys.argv[1:] == ["hbase"] else kafka
    with contextlib.suppress(KeyboardInterrupt), service() as server:
        print(server.address, flush=True)
        signal.pause()
