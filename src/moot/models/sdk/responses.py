"""A check of each HTTP response before an SDK reads it.

The SDKs rewrite error bodies, take an error inside a 200 for an empty answer, and crash when
a gateway leaves out usage.
"""

import json
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any

import httpx2

from moot.models import network
from moot.models.backend import HttpError


def checked_body(
    status: int, headers: Mapping[str, str], body: bytes, defaults: Mapping[str, Any]
) -> bytes:
    """The body of a successful response, with `defaults` for the fields that it lacks."""
    text = body.decode(errors="replace")
    if status != 200:
        raise HttpError(status, text, headers.get("retry-after"))
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict) or data.get("error"):
        raise HttpError(status, text, headers.get("retry-after"))
    present = {name: value for name, value in data.items() if value is not None}
    return json.dumps({**defaults, **present}).encode()


class CheckedHttpClient(httpx2.AsyncClient):
    """Has no timeout or connection limit, as both are kept above it, and follows no redirect."""

    def __init__(self, url: str, defaults: Mapping[str, Any]) -> None:
        super().__init__(
            timeout=None,
            limits=httpx2.Limits(max_connections=None),
            proxy=network.proxy_for(url),
            verify=network.trust(url),
            trust_env=False,
        )
        self._defaults = defaults

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            # A redirect would take the prompt and the key to a host that the user never named.
            response = await super().send(request, stream=True, follow_redirects=False)
            async with aclosing(response):
                body = await network.read_body(response.aiter_bytes())
        except (httpx2.RequestError, OSError) as error:
            raise network.unreachable(str(request.url), error) from error
        body = checked_body(response.status_code, response.headers, body, self._defaults)
        return httpx2.Response(
            200, headers={"content-type": "application/json"}, content=body, request=request
        )
