"""What a provider's error means: try again, ask differently, or give up and say why."""

import json
import math
import re
from dataclasses import replace
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from moot.models.backend import CallError, Dialect, HttpError
from moot.records.base import now
from moot.records.text import one_line

_QUOTA = re.compile(
    r"insufficient_quota|credit balance is too low|insufficient (credits|balance)"
    r"|spend_limit_reached|reached your specified [a-z ]*usage limits|requestsperday"
)
_BAD_KEY = re.compile(r"api_key_invalid|api key not valid|invalid_api_key|incorrect api key")
_NO_MODEL = re.compile(r"model_not_found|model identifier is invalid|not a valid model")
_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|(prompt|input) is too long|input token count"
)
_TOO_MUCH = re.compile(r"too (large|high|big)|at most|less than|exceed|maximum|\d > \d")
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"([\d.]+)s"')
_REFUSAL = re.compile(r"content_filter|content_policy|content management policy|invalid_prompt")
_FORMAT = re.compile(
    r"response_?format|json[_ ]?(schema|object|mode)|schema|output_?config|output_?format"
    r"|structured output|response_?mime_?type|grammar"
)


def diagnose(error: HttpError, key_variable: str | None) -> CallError:
    status, body = _status(error), error.body.lower()
    said = f"HTTP {error.status}: {one_line(_message(error.body), 300).rstrip('.')}"
    if status == 402 or _QUOTA.search(body):
        return CallError("quota", f"the quota is spent ({said}). Add credit, or change the model.")
    if status in (401, 403) or _BAD_KEY.search(body):
        remedy = (
            f"Check the key in {key_variable}"
            if key_variable
            else "Check its credentials, or set api_key_env"
        )
        # Providers quote the key, or most of it, in this message.
        return CallError("auth", f"access was refused (HTTP {error.status}). {remedy}.")
    if status == 404 or (status == 400 and _NO_MODEL.search(body)):
        return CallError("not_found", f"not found ({said}). Check the model's name and base_url.")
    if status == 429:
        remedy = "Lower the provider's max_concurrency or requests_per_minute"
        return CallError("rate_limit", f"rate limited ({said}). {remedy}.", transient=True)
    if status == 413 or _TOO_LONG.search(body):
        remedy = "Attach less, or use a model with a longer context"
        return CallError("context_length", f"the prompt is too long ({said}). {remedy}.")
    if status >= 500 or status in (200, 408, 409):
        return CallError("server_error", f"the server failed ({said}). Try later.", transient=True)
    if _REFUSAL.search(body):
        return CallError("refusal", f"the provider refused ({said}). Reword, or change the model.")
    return CallError("bad_request", f"not accepted ({said}). Check the seat and its base_url.")


def step_down(dialect: Dialect, error: HttpError, temperature: float | None) -> Dialect | None:
    """The dialect without the parameter that a 400 names, if it names one that was sent."""
    if error.status not in (400, 422):
        return None
    body = error.body.lower()
    if dialect.token_parameter == "max_tokens" and "max_completion_tokens" in body:
        return replace(dialect, token_parameter="max_completion_tokens")
    if dialect.temperature and temperature is not None and "temperature" in body:
        return replace(dialect, temperature=False)
    if dialect.reply_format != "prompt" and _FORMAT.search(body):
        strict = dialect.reply_format == "json_schema"
        return replace(dialect, reply_format="json_object" if strict else "prompt")
    if dialect.token_parameter and dialect.token_parameter in body:
        old = dialect.token_parameter == "max_tokens"
        return replace(dialect, token_parameter="max_completion_tokens" if old else None)
    return None


def about_size(error: HttpError) -> bool:
    """Whether a 400 objects to this call's token limit, and not to the parameter as such."""
    return bool(_TOO_MUCH.search(_message(error.body).lower()))


def retry_after(error: HttpError) -> float | None:
    """The seconds that the provider asks for, given as a number or a date."""
    in_body = _RETRY_DELAY.search(error.body)  # Gemini sends no header.
    asked = error.retry_after or (in_body[1] if in_body else None)
    if asked is None:
        return None
    try:
        seconds = float(asked)
    except ValueError:
        try:
            moment = parsedate_to_datetime(asked)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds()
    return max(seconds, 0) if math.isfinite(seconds) else None


def _details(body: str) -> dict[str, Any]:
    try:
        found = json.loads(body)
        found = found[0] if isinstance(found, list) else found
        found = found.get("error", found)
    except (ValueError, LookupError, AttributeError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {"message": found}


def _message(body: str) -> str:
    return str(_details(body).get("message") or body or "no message")


def _status(error: HttpError) -> int:
    """Gateways wrap the real status in a 200."""
    code = _details(error.body).get("code") if error.status == 200 else None
    return code if code in (401, 402, 403, 404, 429) else error.status
