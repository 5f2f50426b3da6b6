"""OpenAI-compatible servers: one POST to /chat/completions."""

import json
import os
import ssl
import urllib.request
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from moot.models.backend import Backend, CallError, Completion, HttpError, Request
from moot.settings.schema import public_url

MAX_BODY_BYTES = 4_000_000


class OpenAIBackend(Backend):
    def __init__(self, base_url: str, api_key: str | None, *, use_proxy: bool = True) -> None:
        parts = urlsplit(base_url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = parts._replace(path=path).geturl()
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._proxy = _proxy_for(base_url) if use_proxy else None
        self._session: aiohttp.ClientSession | None = None

    async def complete(self, request: Request) -> Completion:
        try:
            # A redirect would carry the prompt to a host that the user never named.
            async with self._open().post(
                self._url, json=_body(request), proxy=self._proxy, allow_redirects=False
            ) as response:
                text = await _read(response)
        except aiohttp.ClientSSLError as error:
            raise CallError(
                "connection",
                f"the certificate of {public_url(self._url)} is not trusted. "
                "Point SSL_CERT_FILE at the authority that signed it.",
            ) from error
        except (aiohttp.ClientError, OSError) as error:
            raise CallError(
                "connection",
                f"no answer from {public_url(self._url)} ({type(error).__name__}). "
                "Check that the server is running and that base_url is right.",
                transient=True,
            ) from error
        if response.status != 200:
            raise HttpError(response.status, text, response.headers.get("Retry-After"))
        return _completion(text, response.headers.get("Retry-After"))

    async def close(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=_trust(self._url)),
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._session


def _proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's `trust_env` does it in a thread for each call, and reads .netrc."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _trust(url: str) -> ssl.SSLContext | bool:
    """OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR itself; these two are other tools' habits."""
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if not bundle or not url.startswith("https"):
        return True
    context = ssl.create_default_context()
    context.load_verify_locations(bundle)
    return context


def _body(request: Request) -> dict[str, Any]:
    dialect = request.dialect
    body: dict[str, Any] = {
        "model": request.model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
    }
    if dialect.token_parameter:
        body[dialect.token_parameter] = request.max_tokens
    if dialect.temperature and request.temperature is not None:
        body["temperature"] = request.temperature
    if dialect.reply_format == "json_schema":
        schema = {"name": request.schema_name, "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif dialect.reply_format == "json_object":
        body["response_format"] = {"type": "json_object"}
    return body


async def _read(response: aiohttp.ClientResponse) -> str:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise CallError("unreadable", "the reply ran past 4 MB. Check the model's server.")
    return body.decode("utf-8", "replace")


def _completion(text: str, retry_after: str | None) -> Completion:
    try:
        body = json.loads(text)
        choice = body["choices"][0]
        if body.get("error") or choice.get("error") or choice.get("finish_reason") == "error":
            raise HttpError(200, text, retry_after)
        message = choice["message"]
        content = _visible_text(message.get("content"))
        usage = body.get("usage") if isinstance(body.get("usage"), dict) else {}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise HttpError(200, text, retry_after) from None
    tokens = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        return Completion(str(message.get("refusal") or content), "refused", *tokens)
    cut_off = choice.get("finish_reason") in ("length", "model_length", "max_tokens")
    return Completion(content, "truncated" if cut_off else "finished", *tokens)


def _visible_text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _count(tokens: object) -> int | None:
    """Servers that do not count report zero."""
    return tokens if type(tokens) is int and 0 < tokens < 2**31 else None
