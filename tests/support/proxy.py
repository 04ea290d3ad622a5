"""A loopback proxy in front of HBase's gateway, which counts calls and cuts connections."""

import contextlib
import socket
import threading
from collections import Counter

_CALL = b"\x80\x01\x00\x01"  # how a call starts in Thrift's binary protocol


class Proxy:
    """`cut(method, moment)` says whether to drop the connection "before" the gateway sees a call,
    or "after" it has carried the call out and before the client hears so."""

    def __init__(self, target):
        self.calls, self.cuts = Counter(), Counter()
        self.cut = lambda method, moment: False
        host, port = target.split(":")
        self._target = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_once(self, method, moment, skip=0):
        left = iter([False] * skip + [True])
        self.cut = lambda *call: call == (method, moment) and next(left, False)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server, asked = socket.create_connection(self._target), []
                for ends in ((client, server, "before"), (server, client, "after")):
                    threading.Thread(target=self._pump, args=[*ends, asked], daemon=True).start()

    def _pump(self, source, sink, moment, asked):
        with source, contextlib.suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                method = None
                if moment == "after":
                    method = asked.pop() if asked else None
                elif not asked and data.startswith(_CALL):
                    method = data[8 : 8 + int.from_bytes(data[4:8])].decode()
                    self.calls[method] += 1
                    asked.append(method)
                if method and self.cut(method, moment):
                    self.cuts[method, moment] += 1
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
