"""One request through pydantic-ai, and its outcome in Moot's terms."""

import warnings
from collections.abc import Awaitable, Callable
from functools import cache

import pydantic_ai
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from moot.models import network
from moot.models.backend import CallError, CallRequest, Completion, HttpError

# The banner also starts a check for new versions, a request that nobody asked for.
pydantic_ai.BANNER_ENABLED = False
# Its advice, such as that a model takes no temperature, is for programmers, not Moot's users.
warnings.filterwarnings("ignore", category=UserWarning, module="pydantic_ai")


class Client:
    """A connected provider."""

    def __init__(self, model: Callable[[str], Model], close: Callable[[], Awaitable[None]]) -> None:
        self._model = cache(model)
        self.close = close

    async def complete(self, request: CallRequest) -> Completion:
        model = self._model(request.model)
        system = [SystemPromptPart(request.system)] if request.system else []
        try:
            response = await model_request(
                model,
                [ModelRequest([*system, UserPromptPart(request.user)])],
                model_settings=_settings(request),
                model_request_parameters=_reply_format(request, model),
                instrument=False,
            )
        except Exception as error:
            raise _translated(error, model) from None
        return _completion(response)


def _settings(request: CallRequest) -> ModelSettings:
    # Each of these APIs has one name for the limit, and without it pydantic-ai would stream.
    settings = ModelSettings(max_tokens=request.max_tokens)
    if request.dialect.temperature and request.temperature is not None:
        settings["temperature"] = request.temperature
    return settings


def _reply_format(request: CallRequest, model: Model) -> ModelRequestParameters:
    """The strictest format that both the dialect and what is known of the model allow."""
    wanted = request.dialect.reply_format
    reply = OutputObjectDefinition(dict(request.schema), name=request.schema_name, strict=True)
    if wanted == "json_schema" and model.profile.get("supports_json_schema_output"):
        return ModelRequestParameters(output_mode="native", output_object=reply)
    if wanted != "prompt" and model.profile.get("supports_json_object_output"):
        # The prompt describes the reply already, and the ledger must hold all that was sent.
        return ModelRequestParameters(
            output_mode="prompted", output_object=reply, prompted_output_template=False
        )
    return ModelRequestParameters()


def _completion(response: ModelResponse) -> Completion:
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    # pydantic-ai reports missing usage as 0.
    tokens = response.usage.input_tokens or None, response.usage.output_tokens or None
    if response.finish_reason == "length":
        return Completion(text, "truncated", *tokens)
    if response.finish_reason == "content_filter":
        return Completion(text, "refused", *tokens)
    if response.finish_reason == "error":
        raise CallError("server_error", "the model stopped on an error. Try later.", transient=True)
    return Completion(text, "finished", *tokens)


def _translated(error: Exception, model: Model) -> Exception:
    cause: BaseException | None = error
    while cause is not None:
        # The SDKs wrap what Moot's own check of a response raised.
        if isinstance(cause, HttpError | CallError):
            return cause
        cause = cause.__cause__
    if isinstance(error, exceptions.ModelConnectionError):
        return network.unreachable(model.base_url or "", error)
    if isinstance(error, exceptions.ModelAuthenticationError):
        return CallError("auth", f"no usable credentials ({error.message}). Sign in again.")
    if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
        return CallError(
            "bad_request", f"not accepted ({error.message}). Check the seat's settings."
        )
    return CallError(
        "server_error",
        f"the response is not in the provider's format ({error}). Check the provider's address.",
        transient=True,
    )
