"""What a request may say. None of it can name a path on the server, an address or an actor."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from moot.protocols.rounds import MOST_ROUNDS
from moot.records.plan import MOST_SAMPLES

_MOST_TEXTS = 10_000

Label = Annotated[str, Field(max_length=200)]
Share = Annotated[float, Field(ge=0, le=1)]
Rounds = Annotated[int, Field(ge=1, le=MOST_ROUNDS)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class NamedText(Body):
    name: str = Field(min_length=1, max_length=1000)
    text: str


class Deliberation(Body):
    kind: ClassVar[str]

    attachments: list[NamedText] = Field([], max_length=_MOST_TEXTS)
    models: Annotated[list[Label], Field(max_length=32)] | Label = Field(
        [], validation_alias=AliasChoices("models", "model"), description="Of the settings only."
    )
    tags: list[Label] = Field([], max_length=100)
    warnings: list[str] = Field([], max_length=1000, description="Your doubts about the input.")
    max_cost: float | None = Field(None, ge=0, description="US dollars.")
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)

    def arguments(self) -> dict[str, Any]:
        """For the council's method of this `kind`."""
        models = [self.models] if isinstance(self.models, str) else self.models
        return self.model_dump() | {"models": models}


class Routed(Body):
    """Where research goes, and for whom it is written."""

    callback_type: Label | None = Field(None, description="A channel in the server's settings.")
    callback_target: Label | None = Field(None, description="A Telegram chat id.")
    persona: Label | None = None


class Questioning(Deliberation, Routed):
    question: str
    thrifty: bool = False
    no_memory: bool = False

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        given["memory"], given["callback"] = not given.pop("no_memory"), given.pop("callback_type")
        return given


class VoteBody(Questioning):
    kind = "vote"

    options: Annotated[list[str], Field(max_length=1000)] | str | None = None
    safety: bool = False
    gate: bool = False
    rounds: Rounds = 1


class AskBody(Questioning):
    kind = "ask"

    short: bool = False


class PlanBody(Deliberation):
    kind = "plan"

    goal: str = Field(validation_alias=AliasChoices("goal", "question"))
    samples: int = Field(5, ge=1, le=MOST_SAMPLES)
    diversity: Share = 0.3
    dissenter: bool = False
    consensus: Share = 0.6
    rounds: Rounds = 1
    output_schema: dict[str, Any] | None = Field(None, alias="schema")

    def arguments(self) -> dict[str, Any]:
        fields = {
            "samples": "n_samples",
            "diversity": "diversity_threshold",
            "dissenter": "enable_dissenter",
            "consensus": "consensus_threshold",
        }
        return {fields.get(name, name): value for name, value in super().arguments().items()}


class CircleBody(Deliberation):
    kind = "circle"

    text: str = Field(validation_alias=AliasChoices("text", "question"))
    rounds: int = Field(3, ge=2, le=4)
    strict: bool = False
    criterion: str | None = None
    attack_id: Label | None = None
    attack_category: Label | None = None


class Report(Body):
    agent: str
    narrative: str
    confidence: float | Label | None = None


class ReconcileBody(Deliberation):
    kind = "reconcile"

    reports: list[Report | NamedText] = Field([], max_length=_MOST_TEXTS)
    detect_only: bool = False
    extract: Literal["rules", "model"] = "rules"

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        given["attachments"] += [item for item in given["reports"] if "text" in item]
        return given | {"reports": [item for item in given["reports"] if "agent" in item]}


class AnalyzeBody(Deliberation):
    kind = "analyze"

    question: str
    sources: list[NamedText] = Field([], max_length=_MOST_TEXTS)

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        given["attachments"] = given.pop("sources") + given["attachments"]
        return given


class OutcomeBody(Body):
    truth: str


class ReviewBody(Body):
    decision: Literal["approve", "reject"] | None = None
    answer: str | None = None
    note: str = ""
