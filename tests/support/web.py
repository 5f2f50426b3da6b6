"""Loopback stand-ins for ii-researcher, SearXNG, web pages, Telegram and a webhook.

Each is a context manager with `url`, the `requests` that it got, and a `script` to replace.
"""

import html
import json
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REPORT = "The ferry costs 12 euros. See [the fares](https://ferries.example/fares)."


@dataclass
class Request:
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: dict | str | bytes | Iterable[bytes] = b""
    """A dict is sent as JSON, and an iterable piece by piece."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Site(ThreadingHTTPServer):
    """Serves `pages`, a path's HTML or Response. A script that blocks can wait on `stopping`."""

    request_queue_size = 128

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.requests = []
        self.pages = {}
        self.script = self.answer
        self.stopping = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        page = self.pages.get(request.path, Response(status=404))
        if isinstance(page, Response):
            return page
        return Response(page, headers={"Content-Type": "text/html; charset=utf-8"})


def event(kind, **data):
    """One of ii-researcher's events, as bytes."""
    payload = {"type": kind, "data": data, "timestamp": time.time()}
    return f"data: {json.dumps(payload, ensure_ascii=False)}\n\n".encode()


def stream(pieces):
    return Response(pieces, headers={"Content-Type": "text/event-stream"})


class IIResearcher(Site):
    report = REPORT

    @property
    def questions(self):
        return [request.query["question"] for request in self.requests]

    def answer(self, request):
        if request.path != "/search":
            return Response(status=404)
        thought = event("reasoning", reasoning="Looking it up.")
        return stream([thought, event("complete", final_report=self.report)])


class SearXNG(Site):
    """Finds `results`, or else its own `pages`, which need `allow_private = true`."""

    formats = ("html", "json")
    results = None

    @property
    def questions(self):
        return [request.query["q"] for request in self.requests if request.path == "/search"]

    def answer(self, request):
        if request.path != "/search":
            return super().answer(request)
        if request.query.get("format", "html") not in self.formats:
            return Response("Forbidden", 403)
        links = [self.url + path for path in self.pages] if self.results is None else self.results
        results = [{"url": link, "title": "A page", "content": "", "engine": "x"} for link in links]
        return Response(
            {"query": request.query["q"], "results": results, "unresponsive_engines": []}
        )


class Webhook(Site):
    """`channel_url` goes in the settings. `messages` has those that were answered with 200."""

    status = 200

    def __init__(self):
        super().__init__()
        self.channel_url = f"json://127.0.0.1:{self.server_port}/hook"
        self.messages = []

    def answer(self, request):
        if self.status == 200:
            self.messages.append(request.json)
        return Response({}, self.status)


class Telegram(Site):
    """The Bot API's sendMessage. Making one points Moot at it, child processes included."""

    token = "123456789:loopback-token"

    def __init__(self, monkeypatch):
        super().__init__()
        monkeypatch.setenv("MOOT_TELEGRAM_API", self.url)
        self.channel_url = f"tgram://{self.token}/42"
        self.messages = []

    @property
    def texts(self):
        """As a reader sees them."""
        return [html.unescape(message["text"]) for message in self.messages]

    def answer(self, request):
        if request.path != f"/bot{self.token}/sendMessage":
            return self._refuse(401, "Unauthorized")
        text = request.json["text"]
        if not 0 < len(text.encode("utf-16-le")) // 2 <= 4096:
            return self._refuse(400, "Bad Request: message is too long")
        if re.search(r"[<>]|&(?!(?:lt|gt|amp|quot);)", text):
            return self._refuse(400, "Bad Request: can't parse entities")
        self.messages.append(request.json)
        return Response({"ok": True, "result": {"message_id": len(self.messages)}})

    def _refuse(self, status, why):
        return Response({"ok": False, "error_code": status, "description": why}, status)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(parts.path, dict(parse_qsl(parts.query)), dict(self.headers), body)
        self.server.requests.append(request)
        response = self.server.script(request)
        body, headers = response.body, response.headers
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        if isinstance(body, str):
            body = body.encode()
        with suppress(OSError):  # Clients hang up at their caps and deadlines.
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, bytes) else body:
                self.wfile.write(piece)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *args):
        """Keep the tests' output quiet."""
