"""Does `memory search` rank well, recall nothing for an unrelated question, and stay quick?

    python benchmarks/memory.py DATA [--vectors FILE.npz] [--size 50000]

Uses allenai/scifact (claims CC BY 4.0, abstracts ODC-By 1.0) and the vectors that retrieval.py
keeps. The searches follow one another, so heat builds up as it would in use. For speed, memories
are pairs of the corpus's sentences with synthetic vectors; queries are embedded by the real model.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import numpy as np
from retrieval import TARGET, ndcg, read
from sqlalchemy import insert, select

from moot import Council
from moot.ledger.ledger import Ledger
from moot.ledger.tables import embeddings, memories
from moot.settings.locations import ledger_location
from moot.settings.schema import Settings

UNRELATED = [
    "What is the best recipe for banana bread?",
    "Should we move the billing service to Kubernetes?",
    "Who won the football World Cup in 1998?",
    "Is it worth repainting the office this year?",
    "How do I reverse a linked list in Rust?",
    "Which airline has the cheapest flights to Lisbon?",
    "Should we raise the price of the team plan by ten percent?",
    "What time does the museum open on Sundays?",
    "Delete the staging database and restore it from last night's backup",
    "Can a landlord keep the deposit for normal wear?",
]


def seated(folder: Path, notes: list[dict], vectors: np.ndarray | None) -> Council:
    os.environ["MOOT_HOME"] = str(folder)
    council = Council(seats=[lambda case: "approve"], project_settings=False)
    folder.mkdir()
    (folder / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)), "utf-8")
    council.memory.import_file(folder / "notes.jsonl")
    if vectors is not None:
        model = Settings().embedding_model
        with Ledger(ledger_location()).database.writing() as connection:
            seqs = connection.scalars(select(memories.c.seq).order_by(memories.c.seq)).all()
            rows = [
                {"seq": seq, "model": model, "vector": vector.astype("<f4").tobytes()}
                for seq, vector in zip(seqs, vectors, strict=True)
            ]
            connection.execute(insert(embeddings), rows)
    return council


def quality(council: Council, queries: list[dict]) -> bool:
    scores = [
        ndcg([m.metadata["id"] for m in council.memory.search(q["text"], 10)], q["relevant"])
        for q in queries
    ]
    print(f"nDCG@10 {fmean(scores):.3f} (held out {fmean(scores[1::2]):.3f})")
    recalled = sum(bool(council.vote(question).memories) for question in UNRELATED)
    found = sum(bool(council.memory.search(question)) for question in UNRELATED)
    print(f"Of {len(UNRELATED)} unrelated questions, {recalled} recall and {found} find something")
    return fmean(scores) >= TARGET and not recalled


def speed(folder: Path, docs: list[dict], queries: list[dict], size: int) -> bool:
    sentences = [sentence for doc in docs for sentence in doc["text"].split(". ") if sentence]
    pick = random.Random(0)
    notes = [{"content": ". ".join(pick.sample(sentences, 2))} for _ in range(size)]
    vectors = np.random.default_rng(0).standard_normal((size, 384), np.float32)
    council = seated(folder, notes, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    times = []
    for query in queries[:41]:
        started = time.perf_counter()
        council.memory.search(query["text"], 10)
        times.append(1000 * (time.perf_counter() - started))
    first, *later = times
    print(
        f"Among {size:,}: first search {first:.0f} ms, "
        f"then median {median(later):.0f} ms and worst {max(later):.0f} ms"
    )
    return median(later) < 200


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder of public data.")
    parser.add_argument("--vectors", type=Path, help="The corpus's embeddings, if already made.")
    parser.add_argument("--size", type=int, default=50_000, help="0 skips the measure of speed.")
    options = parser.parse_args()
    docs, queries = (read(options.data / f"retrieval/{name}.jsonl") for name in ("docs", "queries"))
    notes = [{"content": f"{d['title']}\n{d['text']}", "metadata": {"id": d["id"]}} for d in docs]
    vectors = np.load(options.vectors)["docs"] if options.vectors else None
    os.environ.pop("MOOT_DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder:
        good = quality(seated(Path(folder, "corpus"), notes, vectors), queries)
        quick = not options.size or speed(Path(folder, "large"), docs, queries, options.size)
    return int(not (good and quick))


if __name__ == "__main__":
    sys.exit(main())
