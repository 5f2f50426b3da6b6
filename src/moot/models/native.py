"""Providers with an API of their own, reached through pydantic-ai's direct calls."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, Literal

from moot.errors import needs_extra
from moot.models.backend import Backend, CallRequest, Completion, Notify

if TYPE_CHECKING:
    from moot.models.sdk.client import Client

NativeApi = Literal["anthropic", "google", "bedrock"]

# boto3 blocks, so its calls run in anyio's pool of 40 threads. Waiting for a thread there
# would count against the deadline.
_BEDROCK_CALLS = 32


class NativeBackend(Backend):
    """Loads the provider's SDK on first use, since the imports take seconds."""

    def __init__(self, api: NativeApi, base_url: str | None, api_key: str | None) -> None:
        self._api = api
        self._base_url = base_url
        self._api_key = api_key
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._room = asyncio.Semaphore(_BEDROCK_CALLS) if api == "bedrock" else nullcontext()

    async def prepare(self, notify: Notify) -> None:
        await self._connected()

    def admit(self, request: CallRequest) -> AbstractAsyncContextManager[object]:
        return self._room

    async def complete(self, request: CallRequest) -> Completion:
        return await (await self._connected()).complete(request)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    async def _connected(self) -> "Client":
        async with self._connecting:
            if self._client is None:
                self._client = await asyncio.to_thread(self._connect)
            return self._client

    def _connect(self) -> "Client":
        with needs_extra("providers", f"The {self._api} provider"):
            if self._api == "anthropic":
                from moot.models.sdk.anthropic import connect
            elif self._api == "google":
                from moot.models.sdk.google import connect
            else:
                from moot.models.sdk.bedrock import connect
        return connect(self._base_url, self._api_key)
