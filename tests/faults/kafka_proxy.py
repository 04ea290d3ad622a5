"""A loopback proxy in front of a broker, which cuts connections at a chosen request."""

import socket
import threading
from collections import Counter
from contextlib import suppress

REQUESTS = {0: "Produce", 1: "Fetch", 22: "InitProducerId", 26: "EndTxn", 28: "TxnOffsetCommit"}


class KafkaProxy:
    """Used as `tests.support.proxy.Proxy` is. It puts its own address in the broker's replies,
    or clients would go round it."""

    def __init__(self, target):
        self.cuts, self._wanted = Counter(), {}
        host, port = target.split(":")
        self._target = host, int(port)
        self._listener = socket.create_server((host, 0))
        own = self._listener.getsockname()[1]
        self.address = f"{host}:{own}"
        self._spellings = [host.encode() + number.to_bytes(4) for number in (int(port), own)]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_once(self, request, moment, skip=0):
        self._wanted = {(request, moment): iter([False] * skip + [True])}

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server, asked = socket.create_connection(self._target), {}
                except OSError:  # the broker is being restarted
                    client.close()
                    continue
                for ends in ((client, server, "before"), (server, client, "after")):
                    threading.Thread(target=self._pump, args=[*ends, asked], daemon=True).start()

    def _pump(self, source, sink, moment, asked):
        with source, source.makefile("rb") as frames, suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while size := frames.read(4):
                frame = frames.read(int.from_bytes(size))
                if moment == "before":  # a request's kind, version and number
                    request = asked[frame[4:8]] = REQUESTS.get(int.from_bytes(frame[:2]))
                else:
                    request, frame = asked.pop(frame[:4], None), frame.replace(*self._spellings)
                if next(self._wanted.get((request, moment), iter(())), False):
                    self.cuts[request, moment] += 1
                    break
                sink.sendall(size + frame)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
