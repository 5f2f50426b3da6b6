"""Listens and runs a worker, until a signal says to stop."""

import asyncio
import errno
import gc
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn

from moot.council.served import ServedCouncil
from moot.errors import UsageError
from moot.ledger.tokens import LINK_MINUTES
from moot.server.app import create_app
from moot.server.service import Service
from moot.server.warming import warm_up

Tell = Callable[[str], None]

_BACKLOG = 2048
_IDLE_SECONDS = 75
"""Longer than proxies keep a connection, so that one is not closed just as it is used again."""
_LINGER_SECONDS = 5
_RESTART_SECONDS = 3


class WebServer(uvicorn.Server):
    def __init__(self, council: ServedCouncil) -> None:
        app = create_app(council)
        self._service: Service = app.state.service
        self.on_stop: Callable[[], None] = lambda: None
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,  # It would hold sign-in links and search terms.
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_IDLE_SECONDS,
            ws="none",
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Deliberations take as long as they need. A client that has stalled is cut off."""
        self._service.stopping = True
        self.on_stop()
        closing = asyncio.create_task(super().shutdown(sockets))
        while not closing.done():
            was_busy = self._service.busy
            await asyncio.wait([closing], timeout=_LINGER_SECONDS)
            if not (was_busy or self._service.busy):
                for connection in list(self.server_state.connections):
                    connection.transport.abort()
        closing.result()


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


def serve(council: ServedCouncil, host: str, port: int, tell: Tell) -> None:
    if not host.strip():  # An unset variable in a script must not open every interface.
        raise UsageError("--host is empty. Give an address, or leave it out.")
    with council:
        server = WebServer(council)
        warm_up(council)
        with listen(host, port) as listener, _working(council, tell) as server.on_stop:
            gc.freeze()  # Or each full collection would walk every module, in mid-vote.
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            code = council.tokens.first_link()
            tell(f"Serving on {url}")
            if code:
                tell(f"Sign in within {LINK_MINUTES} minutes, once: {url}/sign-in?code={code}")
            with suppress(KeyboardInterrupt):  # Uvicorn raises the signal again once it has ended.
                server.run([listener])


@contextmanager
def _working(council: ServedCouncil, tell: Tell) -> Iterator[Callable[[], None]]:
    """Keeps a worker running, whatever ends it. Gives a function that begins to stop it."""
    stopping = threading.Event()

    def keep() -> None:
        while not stopping.is_set():
            try:
                with council.worker(on_progress=lambda news: tell(news.message)) as worker:
                    while worker.running and not stopping.wait(_RESTART_SECONDS):
                        continue
            except Exception as error:
                tell(f"The worker stopped: {error}")
                stopping.wait(_RESTART_SECONDS)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield stopping.set
    finally:
        stopping.set()
        keeper.join()
