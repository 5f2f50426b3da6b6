"""The providers that need no `[providers]` table, and how a provider's address is settled."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from moot.errors import SettingsError
from moot.settings.schema import Api, Provider, Settings


class BuiltIn(NamedTuple):
    base_url: str | None
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[str, ...] = ()
    api: Api = "openai"
    path: str = ""
    """What its URL variables usually leave off."""


BUILT_IN = {
    "anthropic": BuiltIn(None, ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",), "anthropic"),
    "azure": BuiltIn(
        None, ("AZURE_OPENAI_API_KEY",), ("AZURE_OPENAI_ENDPOINT",), path="/openai/v1"
    ),
    "bedrock": BuiltIn(None, api="bedrock"),
    "cerebras": BuiltIn("https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "deepseek": BuiltIn("https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",)),
    "fireworks": BuiltIn("https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)),
    "google": BuiltIn(
        None, ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",), "google"
    ),
    "groq": BuiltIn("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "mistral": BuiltIn("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "ollama": BuiltIn(
        "http://127.0.0.1:11434/v1", url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"), path="/v1"
    ),
    "openai": BuiltIn("https://api.openai.com/v1", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",)),
    "openrouter": BuiltIn("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "together": BuiltIn("https://api.together.xyz/v1", ("TOGETHER_API_KEY",)),
    "xai": BuiltIn("https://api.x.ai/v1", ("XAI_API_KEY",)),
}


@dataclass(frozen=True)
class Connection:
    """Everything needed to reach one provider."""

    api: Api
    base_url: str | None
    key_variable: str | None
    api_key: str | None = field(repr=False)
    max_concurrency: int
    requests_per_minute: float | None


def connection(name: str, settings: Settings) -> Connection:
    """Settle a provider from its table, laid over the built-in one of the same name."""
    if name not in settings.providers and name not in BUILT_IN:
        known = ", ".join(sorted({*settings.providers, *BUILT_IN, "local"}))
        raise SettingsError(
            f"Unknown provider '{name}'. Add [providers.{name}] with a base_url, or use: {known}."
        )
    table = settings.providers.get(name) or Provider()
    built_in = BUILT_IN.get(name, BuiltIn(None))
    api = table.api or built_in.api
    base_url = table.base_url or _url_from_environment(built_in) or built_in.base_url
    if base_url is None and api == "openai":
        hint = "".join(f", or set {variable}" for variable in built_in.url_variables)
        raise SettingsError(f"Provider '{name}' needs base_url in [providers.{name}]{hint}.")
    variables = (table.api_key_env,) if table.api_key_env else built_in.key_variables
    variable = _first_set(variables)
    if variables and not variable and (table.api_key_env or not table.base_url):
        raise SettingsError(f"Provider '{name}' needs a key: set {' or '.join(variables)}.")
    key = os.environ[variable].strip() if variable else None
    if key and not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{variable} holds characters that no key has. Set it again.")
    return Connection(
        api, base_url, variable, key, table.max_concurrency, table.requests_per_minute
    )


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def _url_from_environment(built_in: BuiltIn) -> str | None:
    variable = _first_set(built_in.url_variables)
    if variable is None:
        return None
    url = os.environ[variable].strip().rstrip("/")
    if "://" not in url:  # OLLAMA_HOST is a host, perhaps with a port.
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    return url if url.endswith(built_in.path) else url + built_in.path
