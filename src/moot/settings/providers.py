"""The providers that need no `[providers]` table, and how a provider's address is settled."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from moot.errors import SettingsError
from moot.settings.schema import Api, Provider, Settings


class BuiltIn(NamedTuple):
    base_url: str | None
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[str, ...] = ()
    api: Api = "openai"
    path: str = ""
    """What its URL variables usually leave off."""
    port: int | None = None
    """For a URL variable that holds only a host."""


BUILT_IN = {
    "anthropic": BuiltIn(None, ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",), "anthropic"),
    "azure": BuiltIn(
        None, ("AZURE_OPENAI_API_KEY",), ("AZURE_OPENAI_ENDPOINT",), path="/openai/v1"
    ),
    "bedrock": BuiltIn(None, ("AWS_BEARER_TOKEN_BEDROCK",), api="bedrock"),
    "cerebras": BuiltIn("https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "deepseek": BuiltIn("https://api.deepseek.com/v1", ("DEEPSEEK_API_KEY",)),
    "fireworks": BuiltIn("https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)),
    "google": BuiltIn(
        None, ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",), "google"
    ),
    "groq": BuiltIn("https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
    "mistral": BuiltIn("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "ollama": BuiltIn(
        "http://127.0.0.1:11434/v1",
        url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        path="/v1",
        port=11434,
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

    @property
    def secrets(self) -> set[str]:
        password = urlsplit(self.base_url or "").password
        return {secret for secret in (self.api_key, unquote(password or "")) if secret}


def connection(name: str, settings: Settings) -> Connection:
    """Settle a provider from its table, laid over the built-in one of the same name."""
    if name not in settings.providers and name not in BUILT_IN:
        known = ", ".join(sorted({*settings.providers, *BUILT_IN, "local"}))
        raise SettingsError(
            f"Unknown provider '{name}'. Add [providers.{name}] with a base_url, or use: {known}."
        )
    table = settings.providers.get(name) or Provider()
    # With neither an address nor a known name, `api` says whose service is meant.
    known_as = name if name in BUILT_IN or table.base_url or table.api == "openai" else table.api
    built_in = BUILT_IN.get(known_as or name, BuiltIn(None))
    api = table.api or built_in.api
    base_url = table.base_url or _url_from_environment(built_in) or built_in.base_url
    if base_url is None and api == "openai":
        hint = "".join(f", or set {variable}" for variable in built_in.url_variables)
        raise SettingsError(f"Provider '{name}' needs base_url in [providers.{name}]{hint}.")
    variables = (table.api_key_env,) if table.api_key_env else built_in.key_variables
    variable = _first_set(variables)
    # A gateway may need no key, and Bedrock also takes AWS credentials.
    optional = not table.api_key_env and (table.base_url or api == "bedrock")
    if variables and not variable and not optional:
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
    bare = "://" not in url  # OLLAMA_HOST is a host, perhaps with a port.
    try:
        parts = urlsplit(f"http://{url}" if bare and built_in.port else url)
        port = parts.port
    except ValueError:
        parts, port = urlsplit(""), None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise SettingsError(f"{variable} must be a URL that starts with http:// or https://.")
    host = f"{parts.netloc}:{built_in.port}" if bare and port is None else parts.netloc
    path = parts.path.rstrip("/")
    # Any first part of the usual path may be there already.
    for known in (built_in.path, built_in.path.rpartition("/")[0]):
        path = path.removesuffix(known)
    return parts._replace(netloc=host, path=path + built_in.path).geturl()


def known_keys(settings: Settings) -> set[str]:
    """The keys of all providers, in use or not, so that they can be masked wherever they appear."""
    variables = {table.api_key_env for table in settings.providers.values() if table.api_key_env}
    variables.update(name for built_in in BUILT_IN.values() for name in built_in.key_variables)
    return {key for name in variables if (key := os.environ.get(name, "").strip())}
