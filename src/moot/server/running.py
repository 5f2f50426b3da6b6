"""Listens, until a signal says to stop."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from moot.council.served import ServedCouncil
from moot.errors import UsageError
from moot.ledger.tokens import LINK_MINUTES
from moot.server.app import create_app

_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Give another with --port.") from None
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}:{port} ({cause}). Check --host.") from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_server(council: ServedCouncil) -> uvicorn.Server:
    # An access log would hold sign-in links and search terms.
    config = uvicorn.Config(
        create_app(council), log_level="warning", access_log=False, backlog=_BACKLOG, ws="none"
    )
    return uvicorn.Server(config)


def serve(council: ServedCouncil, host: str, port: int, tell: Callable[[str], None]) -> None:
    with listen(host, port) as listener, council:
        server = web_server(council)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        code = council.tokens.first_link()
        tell(f"Serving on {url}")
        if code:
            tell(f"Sign in within {LINK_MINUTES} minutes, once: {url}/sign-in?code={code}")
        with suppress(KeyboardInterrupt):
            server.run([listener])
