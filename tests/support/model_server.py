"""A real HTTP server on loopback that answers model calls as a test's script tells it to."""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from support.wire_formats import Call, Reply, answer_body, error_body, read_call

__all__ = ["Call", "ModelServer", "Reply", "ballot", "in_turn"]

Answer = dict[str, Any] | str | Reply
Script = Callable[[Call], Answer]


def ballot(
    position: str = "approve",
    reasoning: str = "It was weighed on its merits.",
    confidence: Any = 0.9,
    flags: Iterable[str] = (),
) -> dict[str, Any]:
    return {
        "reasoning": reasoning,
        "position": position,
        "confidence": confidence,
        "concern_flags": list(flags),
    }


def in_turn(*answers: Answer) -> Script:
    """A script that gives these answers in order, then repeats the last."""
    remaining = iter(answers)
    return lambda call: next(remaining, answers[-1])


class ModelServer(ThreadingHTTPServer):
    """Speaks the OpenAI, Anthropic, Google and Bedrock APIs, with a thread for each connection.

    A script may block. If it raises, the call gets a 418 and the test fails when the server stops.
    """

    request_queue_size = 1024

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.script: Script = lambda call: ballot()
        self.calls: list[Call] = []
        self.stopping = threading.Event()
        """Set when the test ends: a script that should never answer can wait on it."""
        self.script_errors: list[Exception] = []
        self.connections: set[socket.socket] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        errors = list(self.script_errors)
        self.stopping.set()
        self.shutdown()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()
        if errors:
            raise errors[0]

    def answer(self, call: Call) -> Reply:
        self.calls.append(call)
        try:
            answer = self.script(call)
        except Exception as error:
            self.script_errors.append(error)
            return Reply(f"The script raised {error!r}", status=418)
        return answer if isinstance(answer, Reply) else Reply(answer)


def _payload(call: Call, reply: Reply) -> bytes:
    body = reply.body
    if body is None:
        text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
        if reply.error or reply.status != 200:
            body = error_body(call.api, reply.error or reply.status, text or "It went wrong.")
        else:
            body = answer_body(call, reply, text)
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        # Clients that time out or are killed hang up at any point.
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = read_call(self.path, headers, json.loads(raw))
        if call is None:
            self.send_error(404)
            return
        reply = self.server.answer(call)
        self.server.stopping.wait(reply.delay)
        if reply.endless:
            self._send_endlessly()
        elif not reply.drop:
            self._send(reply, _payload(call, reply))
        if reply.drop or reply.cut or reply.endless:
            self.close_connection = True

    def _send(self, reply: Reply, payload: bytes) -> None:
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(payload))}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if reply.cut else payload)

    def _send_endlessly(self) -> None:
        self.send_response(200)
        self.send_header("Connection", "close")
        self.end_headers()
        while not self.server.stopping.is_set():
            self.wfile.write(b" " * 65536)

    def log_message(self, *args: Any) -> None:
        """Keep the tests' output quiet."""
