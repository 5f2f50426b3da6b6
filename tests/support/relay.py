"""A relay in front of the tests' PostgreSQL, which can drop a connection at its commit."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.upstream = ("127.0.0.1", port)
        self.losing = None
        """What is lost of the next commit of an event: the "request" or the "answer"."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        self.deaf = False
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            threading.Thread(target=self._answer, args=(upstream,), daemon=True).start()
            try:
                self._ask(upstream)
            finally:
                upstream.shutdown(socket.SHUT_RDWR)

    def _ask(self, upstream):
        appended = False
        while data := self.request.recv(1 << 16):
            appended |= b"INSERT INTO events" in data
            if b"COMMIT\0" in data and appended:
                lost, self.server.losing, appended = self.server.losing, None, False
                if lost == "request":
                    return
                self.deaf = lost == "answer"
            upstream.sendall(data)

    def _answer(self, upstream):
        with suppress(OSError):
            while (data := upstream.recv(1 << 16)) and not self.deaf:
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
