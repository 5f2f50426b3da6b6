"""The back end for `local:` models."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from weakref import WeakValueDictionary

from moot.models.backend import Backend, CallError, CallRequest, Completion, HttpError, Notify
from moot.models.local.server import Server
from moot.models.local.slots import Slot, Slots

# A small model's less likely words are mostly mistakes, and seats differ by lens, not by chance.
_DEFAULT_TEMPERATURE = 0.0
# Few replies come near their limit, and reserving it in full would break up the batch.
_USUAL_REPLY_TOKENS = 320
# llama.cpp runs a little ahead of the tokens that have arrived here.
_LEAD_TOKENS = 32

_admitted: ContextVar[Slot | None] = ContextVar("admitted", default=None)


class _Model:
    """A model that is loaded once for all the back ends on an event loop."""

    def __init__(self) -> None:
        self.loading = asyncio.Lock()
        self.users = 0
        self.running: tuple[Server, Slots] | None = None

    async def unload(self) -> None:
        running, self.running = self.running, None
        if running:
            await running[0].close()


_models: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], _Model] = WeakValueDictionary()


class LocalBackend(Backend):
    """Runs `model`: a hub repository, a folder of safetensors, or a GGUF file."""

    timeout = 900
    """Seats share the cores with each other, and with whatever else the machine is doing."""

    def __init__(self, model: str) -> None:
        self._name = model
        self._model: _Model | None = None

    async def prepare(self, notify: Notify) -> None:
        if self._model is None:
            self._model = _models.setdefault((asyncio.get_running_loop(), self._name), _Model())
            self._model.users += 1
        model = self._model
        async with model.loading:
            if model.running is None or not model.running[0].alive:
                await model.unload()
                server = await Server.start(self._name, notify)
                model.running = server, Slots(server)

    @asynccontextmanager
    async def admit(self, request: CallRequest) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            # `complete` meets the same fault, and reports it as the seat's failure.
            with suppress(CallError, HttpError):
                slot = await self._enter(stack, await self._encode(request), request)
                stack.callback(_admitted.reset, _admitted.set(slot))
            yield

    async def complete(self, request: CallRequest) -> Completion:
        prompt = await self._encode(request)
        async with AsyncExitStack() as stack:
            slot = _admitted.get() or await self._enter(stack, prompt, request)
            return await self._generate(slot, prompt, request)

    async def close(self) -> None:
        model, self._model = self._model, None
        if model is not None:
            model.users -= 1
            if not model.users:
                await model.unload()

    def _running(self) -> tuple[Server, Slots]:
        if self._model is None or self._model.running is None:
            raise CallError("connection", "The embedded model is not loaded. Ask again.")
        return self._model.running

    async def _encode(self, request: CallRequest) -> list[int]:
        server, _ = self._running()
        prompt = await server.encode(request.system, request.user)
        if len(prompt) + min(request.max_tokens, _USUAL_REPLY_TOKENS) > server.context:
            raise CallError(
                "context_length",
                f"The prompt has {len(prompt):,} tokens, and the embedded model holds "
                f"{server.context:,} with the reply. Attach less, or use a larger model.",
            )
        return prompt

    async def _enter(self, stack: AsyncExitStack, prompt: list[int], request: CallRequest) -> Slot:
        server, slots = self._running()
        # The share grows with the limit, so that asking again with more room does give more.
        reply = min(request.max_tokens, max(_USUAL_REPLY_TOKENS, request.max_tokens // 4))
        size = min(len(prompt) + reply + _LEAD_TOKENS, server.context)
        return await stack.enter_async_context(slots.hold(prompt, size))

    async def _generate(self, slot: Slot, prompt: list[int], request: CallRequest) -> Completion:
        server, slots = self._running()
        temperature = _DEFAULT_TEMPERATURE if request.temperature is None else request.temperature
        formats = {"json_schema": dict(request.schema), "json_object": {"type": "object"}}
        text, count = "", 0
        async with server.stream(
            prompt=prompt,
            id_slot=slot.number,
            n_predict=request.max_tokens,
            temperature=temperature,
            json_schema=formats.get(request.dialect.reply_format, {}),
        ) as events:
            async for event in events:
                if "error" in event:
                    raise HttpError(event["error"].get("code", 500), json.dumps(event))
                text += event["content"]
                count = event["tokens_predicted"]
                if event["stop"] and event["stop_type"] == "eos":
                    return Completion(text, "finished", len(prompt), count)
                if not slots.grow(slot, min(len(prompt) + count + _LEAD_TOKENS, server.context)):
                    break
        return Completion(text, "truncated", len(prompt), count)
