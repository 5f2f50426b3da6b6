"""One ranking from word scores and similarities, wherever they came from. Pure."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)

_WORDS_WEIGHT = 0.2
_SIMILAR = 0.4
_LOOSELY_SIMILAR = 0.25
_MOST_WORDS = 0.5
_SOME_WORDS = 0.25


def fuse(word_scores: Mapping[K, float], similarities: Mapping[K, float]) -> list[tuple[K, float]]:
    """Every key with a score from 0 to 1, best first. Either mapping may be empty or partial.

    Word scores may have any scale, where higher is better and 0 is no match. Similarities are
    cosines. The scores only order one search: `is_relevant` says whether a match is any good.
    """
    best = max(word_scores.values(), default=0.0)
    weight = _WORDS_WEIGHT if similarities else 1.0
    fused = {key: (1 - weight) * min(1.0, max(0.0, near)) for key, near in similarities.items()}
    for key, score in word_scores.items():
        fused[key] = fused.get(key, 0.0) + (weight * max(0.0, score) / best if best > 0 else 0.0)
    return sorted(fused.items(), key=lambda pair: -pair[1])


def is_relevant(overlap: float, similarity: float | None = None) -> bool:
    """Whether a text is about a query at all, from their `words.overlap` and any similarity."""
    if similarity is None:
        return overlap > _MOST_WORDS
    if overlap == 1 or similarity >= _SIMILAR:
        return True
    return similarity >= _LOOSELY_SIMILAR and overlap >= _SOME_WORDS
