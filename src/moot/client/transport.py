"""One request to the server, tried again while that is safe, or one line on why it failed."""

import asyncio
import json
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex
from typing import Any

import aiohttp

from moot.client.address import Address
from moot.errors import InputError, MootError, NotFoundError, SettingsError
from moot.models.network import proxy_for, trust
from moot.records.text import one_line

_PAUSES = (0.5, 1, 2)
_LONGEST_PAUSE = 60
_CONNECT_SECONDS = 10
_MOST_REPLY_BYTES = 200_000_000
_PASSING = (429, 502, 503, 504)
_MESSAGE_LENGTH = 400


class UnavailableError(MootError):
    """The server gave no answer, but it may later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class _Reply:
    status: int
    body: Any
    """None unless it was JSON."""
    retry_after: str


class Transport:
    def __init__(self, address: Address, tell: Callable[[str], None]) -> None:
        self._address = address
        self._proxy = proxy_for(address.url)
        self._trust = trust(address.url)
        if not address.is_encrypted and (self._proxy or not address.is_loopback):
            tell(f"Warning: {address.url} is plain http, so others can read or alter what passes.")

    def request(self, path: str, body: object = None, *, seconds: float = 60) -> dict[str, Any]:
        """A GET, or a POST of `body`. A failed record comes back as any other does."""
        headers = {"Authorization": f"Bearer {self._address.token}", "Accept": "application/json"}
        data = None
        if body is not None:
            data = self._address.without_token(json.dumps(body)).encode()
            headers |= {"Content-Type": "application/json", "Idempotency-Key": token_hex(16)}
        pauses = iter(_PAUSES)
        while True:
            try:
                return self._accepted(asyncio.run(self._send(path, headers, data, seconds)))
            except UnavailableError as error:
                pause = next(pauses, None)
                if pause is None or error.retry_after > _LONGEST_PAUSE:
                    raise
                time.sleep(max(error.retry_after, pause * random.uniform(0.5, 1)))

    def malformed(self, status: int = 200) -> MootError:
        return MootError(
            f"The reply from {self._address.url} (HTTP {status}) is not one that Moot can read. "
            "Check MOOT_SERVER and any proxy, and that this Moot is as new as the server."
        )

    async def _send(
        self, path: str, headers: dict[str, str], data: bytes | None, seconds: float
    ) -> _Reply:
        url = self._address.url
        timeout = aiohttp.ClientTimeout(total=seconds, connect=_CONNECT_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout) as session,
                session.request(
                    "GET" if data is None else "POST",
                    url + path,
                    data=None if data is None else aiohttp.BytesPayload(data),
                    headers=headers,
                    proxy=self._proxy,
                    ssl=self._trust,
                    allow_redirects=False,
                ) as response,
            ):
                body = await self._read(response)
                return _Reply(response.status, body, response.headers.get("Retry-After", ""))
        except aiohttp.ClientConnectorCertificateError:
            raise SettingsError(
                f"The certificate of {url} is not trusted. "
                "Point SSL_CERT_FILE at the authority that signed it."
            ) from None
        except aiohttp.ClientError as error:  # Its text may quote a header or a proxy's password.
            raise UnavailableError(
                f"No answer from {url} ({type(error).__name__}). Check that the server is "
                "running, and that MOOT_SERVER and any proxy are right."
            ) from None
        except TimeoutError:
            raise MootError(
                f"No answer from {url} in {seconds:g} s. Its history shows whether it acted."
            ) from None

    async def _read(self, response: aiohttp.ClientResponse) -> Any:
        raw = bytearray()
        async for chunk in response.content.iter_any():
            raw += chunk
            if len(raw) > _MOST_REPLY_BYTES:
                return None
        try:
            return json.loads(self._address.without_token(raw.decode()))
        except (ValueError, RecursionError):
            return None

    def _accepted(self, reply: _Reply) -> dict[str, Any]:
        url, status = self._address.url, reply.status
        body = reply.body if isinstance(reply.body, dict) else {}
        if status == 200 and body:
            return body
        for record in (body, body.get("record")):  # The second is one that it could not keep.
            if status >= 500 and isinstance(record, dict) and record.get("status") == "failed":
                return record
        said = _message(body)
        if status in _PASSING:
            wait = float(reply.retry_after) if reply.retry_after.isdecimal() else 0
            cause = said or "Try again later."
            raise UnavailableError(f"{url} is busy or down (HTTP {status}). {cause}", wait)
        if 300 <= status < 400:
            raise SettingsError(
                f"{url} redirects (HTTP {status}), and the token is not sent on. "
                "Set MOOT_SERVER to the server's own address; it may need https."
            )
        if status == 413:
            raise InputError(f"The request is too large for {url}. {said or 'Give less.'}")
        if not said:
            raise self.malformed(status)
        if status == 401:
            raise SettingsError(
                f"{url} does not accept MOOT_TOKEN. It may be mistyped or revoked: ask for another."
            )
        if status >= 500:
            raise MootError(f"{url} failed (HTTP {status}). {said}")
        raise (NotFoundError if status == 404 else InputError)(f"{url}: {said}")


def _message(body: dict[str, Any]) -> str:
    error = body.get("error")
    message = error.get("message") if isinstance(error, dict) else None
    return one_line(message, _MESSAGE_LENGTH) if isinstance(message, str) else ""
