"""Search over texts that are held in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from moot.retrieval.embedder import Embedder
from moot.retrieval.fusion import fuse, is_relevant
from moot.retrieval.words import WordIndex, overlap

MOST_EMBEDDED = 300
"""Of more texts than this, a search embeds only the best by words, to bound its time."""


@dataclass(frozen=True)
class Hit:
    at: int
    """The text's position in the index."""
    score: float
    relevant: bool
    """False for a text that is merely the least bad."""


class Index:
    """Building and searching both block. A text is embedded when a search first needs it."""

    def __init__(self, texts: Sequence[str], embedder: Embedder | None = None) -> None:
        self._texts = texts
        self._words = WordIndex(texts)
        self._embedder = embedder
        self._vectors: dict[int, object] = {}

    def search(self, query: str, limit: int | None = None) -> list[Hit]:
        """The best first. Without an embedder, only texts that share a word with the query."""
        by_words = self._words.scores(query)
        near = self._similarities(query, by_words)
        return [
            Hit(at, score, is_relevant(overlap(query, self._texts[at]), near.get(at)))
            for at, score in islice(fuse(by_words, near), limit)
        ]

    def _similarities(self, query: str, by_words: dict[int, float]) -> dict[int, float]:
        if self._embedder is None or not self._texts:
            return {}
        import numpy as np

        best = sorted(range(len(self._texts)), key=lambda at: -by_words.get(at, 0))[:MOST_EMBEDDED]
        new = [at for at in best if at not in self._vectors]
        asked, *vectors = self._embedder.embed([query, *(self._texts[at] for at in new)])
        self._vectors.update(zip(new, vectors, strict=True))
        similarities = np.array(list(self._vectors.values())) @ asked
        return dict(zip(self._vectors, similarities.tolist(), strict=True))
