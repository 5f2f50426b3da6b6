"""Does the quantity grammar read the right values, in time that grows with the text?

    python benchmarks/quantities.py DATA [--misses tuning|held_out]

Uses the cases of microsoft/Recognizers-Text (MIT); even lines are for tuning. Exits 1 unless 90%
of the held-out percentages and amounts in common currencies and units are right, and ten times
the text takes at most 15 times as long.
"""

import argparse
import json
import math
import sys
import timeit
from collections import defaultdict
from pathlib import Path

from moot.evidence.quantities import find_quantities

HALVES = ("tuning", "held_out")


def is_read(text: str, label: dict) -> bool:
    """Whether a quantity at the label's place has its value, or has it at one end of a range."""
    spans = [
        (at, at + len(label["text"]))
        for at in range(len(text))
        if text.lower().startswith(label["text"].lower(), at)
    ]
    return any(
        math.isclose(value, label["value"], rel_tol=1e-9)
        for found in find_quantities(text)
        if any(found.start < end and start < found.end for start, end in spans)
        for value in (found.value, found.low, found.high)
        if value is not None
    )


def lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def seconds(text: str) -> float:
    return min(timeit.repeat(lambda: find_quantities(text), number=1, repeat=3))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder of public data.")
    parser.add_argument("--misses", choices=HALVES)
    options = parser.parse_args()
    if not (options.data / "quantities.jsonl").exists():
        parser.error(f"{options.data} has no quantities.jsonl; name its folder")

    marks = defaultdict(list)
    for number, case in enumerate(lines(options.data / "quantities.jsonl")):
        half, kind = HALVES[number % 2], case["source"].removeprefix("recognizers-")
        for label in case["quantities"]:
            right = is_read(case["text"], label)
            marks[half, kind].append(right)
            if kind != "number":
                marks[half, "with a unit"].append(right)
            if not right and half == options.misses:
                print(f"missed {label['text']!r} = {label['value']} in {case['text'][:90]!r}")
    for (half, kind), rights in sorted(marks.items()):
        print(f"{half:9}{kind:12}{sum(rights):4}/{len(rights):<4}{sum(rights) / len(rights):.1%}")

    text = "\n\n".join(case["text"] for case in lines(options.data / "paragraphs.jsonl"))
    short, long = seconds(text), seconds(text * 10)
    print(
        f"{len(text) / short / 1000:.0f} kB a second; ten times the text takes {long / short:.1f}x"
    )
    held_out = marks["held_out", "with a unit"]
    return int(sum(held_out) < 0.9 * len(held_out) or long > 15 * short)


if __name__ == "__main__":
    sys.exit(main())
