"""A council that reaches the test's server through one provider's wire format."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import moot
from support.model_server import Answer, ModelServer, in_turn

KEY = "lab-0123456789-not-a-real-key"
MODELS = {
    "openai": "m",
    "anthropic": "claude-sonnet-4-6",
    "google": "gemini-3.8-flash",
    "bedrock": "us.anthropic.claude-sonnet-4-6",
}
APIS = list(MODELS)
QUESTION = "Adopt the plan?"


@dataclass
class Wire:
    server: ModelServer
    api: str = "openai"

    def council(
        self, top: str = "", *, seats: int = 1, seat: str = "", provider: str = ""
    ) -> "moot.Council":
        """`top`, `seat` and `provider` are lines of TOML. Call it within `environment()`."""
        url = self.server.url if self.api == "openai" else self.server.origin
        tables = "".join(f'[[seats]]\nname = "S{n + 1}"\n{seat}\n' for n in range(seats))
        path = Path("wire.toml")
        path.write_text(
            f'model = "lab:{MODELS[self.api]}"\n{top}\n{tables}[providers.lab]\n'
            f'api = "{self.api}"\nbase_url = "{url}"\napi_key_env = "LAB_KEY"\n{provider}\n'
        )
        return moot.Council.from_file(path)

    def environment(self) -> Any:
        # With a key and a region given, no SDK goes looking for credentials.
        given = {"LAB_KEY": KEY, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        return mock.patch.dict(os.environ, given)

    def vote(
        self,
        *answers: Answer,
        question: str = QUESTION,
        top: str = "",
        seats: int = 1,
        seat: str = "",
        provider: str = "",
        **options: Any,
    ) -> Any:
        """One vote by a new council, which gets these answers in turn. Keeps its `transcript`."""
        if answers:
            self.server.script = in_turn(*answers)
        with (
            self.environment(),
            self.council(top, seats=seats, seat=seat, provider=provider) as council,
        ):
            result = council.vote(question, **options)
            self.transcript = council.transcript(result.id)
        return result


def positions(result: Any) -> list[str]:
    return [vote.position for vote in result.individual_votes]


def kinds(result: Any) -> list[str]:
    return [failure.kind for failure in result.failures]
