"""How much personal data is stopped before research: python benchmarks/privacy.py pii.jsonl

The file is JSON Lines of `text` and `spans` (`type`, `start`, `end`). A span is stopped when its
sentence is refused, or when no word or number of it is left. The filter was tuned on the odd
lines, so the even ones are measured unless --half says otherwise.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from moot.research.guards import refusal
from moot.research.privacy.redaction import find_personal_data
from moot.research.privacy.tagger import load_tagger
from moot.settings.research import Research

HALVES = {"odd": slice(0, None, 2), "even": slice(1, None, 2), "both": slice(None)}


def measure(rows, tagger, show_misses):
    stopped, touched, total, sentences = Counter(), Counter(), Counter(), Counter()
    for row in rows:
        text = row["text"]
        refused = refusal(text, Research())
        found = [(0, len(text), "")] if refused else find_personal_data(text, tagger)
        gone = {at for start, end, _ in found for at in range(start, end)}
        sentences["may leave"] += not refused
        sentences["without spans"] += not row["spans"]
        sentences["without spans, and unchanged"] += not row["spans"] and not found
        for span in row["spans"]:
            kind, places = span["type"], range(span["start"], span["end"])
            left = "".join(" " if at in gone else text[at] for at in places)
            missed = bool(re.search(r"[^\W_]{2}", left))
            total[kind] += 1
            stopped[kind] += not missed
            touched[kind] += not gone.isdisjoint(places)
            if missed and kind in show_misses:
                print(f"{kind}: {left!r} in {text[max(0, places[0] - 40) : places[-1] + 30]!r}")
    for kind, count in sorted(total.items()):
        whole, part = stopped[kind] / count, touched[kind] / count
        print(f"{kind:18} {stopped[kind]:3}/{count:<3} {whole:6.1%} stopped, {part:6.1%} in part")
    print(f"{len(rows)} sentences:", ", ".join(f"{n} {what}" for what, n in sentences.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", choices=HALVES, default="even")
    parser.add_argument("--misses", nargs="*", default=[], metavar="TYPE")
    options = parser.parse_args()
    lines = options.file.read_text(encoding="utf-8").splitlines()[HALVES[options.half]]
    measure([json.loads(line) for line in lines], load_tagger(print), options.misses)
