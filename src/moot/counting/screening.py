"""What the policy makes of a request's text, before any model sees it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from moot.settings.schema import Policy, Rule


@dataclass(frozen=True)
class Screening:
    rule: Rule | None = None
    safety_term: str | None = None

    @property
    def blocked(self) -> bool:
        return self.rule is not None and self.rule.action == "block"

    @property
    def calls_for_review(self) -> bool:
        return self.rule is not None and self.rule.action == "review"


def screen(policy: Policy, question: str, attachments: Sequence[str]) -> Screening:
    texts = [question, *attachments]

    def found(pattern: str, within: Sequence[str]) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for text in within)

    rules = (r for r in policy.rules if found(r.match, texts if r.scope == "all" else [question]))
    terms = (term for term in policy.safety_terms if found(whole_words(term), texts))
    return Screening(next(rules, None), next(terms, None))


def whole_words(term: str) -> str:
    """A pattern for the term on its own. An underscore parts words, as in DB_PASSWORD."""
    words = r"\s+".join(map(re.escape, term.split()))
    return rf"(?<![^\W_]){words}(?![^\W_])"
