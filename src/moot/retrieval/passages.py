"""A text into passages that can be read alone: each keeps its heading, and a table its header."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

SIZE = 700
"""Characters in a passage, about; a heading and a table's header come on top."""

_LONGEST_CONTEXT = 200
_HEADING = re.compile(r"#{1,6}\s")
_RULE = re.compile(r"[\s|:-]*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z\d])|(?<=[。！？])|\n")


def split(text: str, size: int = SIZE) -> list[str]:
    """The passages in order. No word is lost."""
    passages = []
    for heading, blocks in _sections(text):
        bodies = list(_pack(_pieces(blocks, size), size, "\n\n")) or [""]
        passages += [f"{heading}\n{body}".strip() for body in bodies]
    return [passage for passage in passages if passage]


def _sections(text: str) -> Iterator[tuple[str, list[list[str]]]]:
    heading = ""
    blocks: list[list[str]] = []
    for kind, group in groupby(text.splitlines(), _kind):
        lines = [line.rstrip() for line in group]
        if kind == "heading":
            for line in lines:
                if blocks or len(heading) > _LONGEST_CONTEXT:
                    yield heading, blocks
                    heading, blocks = "", []
                heading = f"{heading}\n{line}".strip()
        elif kind != "blank":
            blocks.append(lines)
    yield heading, blocks


def _kind(line: str) -> str:
    if not line.strip():
        return "blank"
    if _HEADING.match(line) and len(line) <= _LONGEST_CONTEXT:
        return "heading"
    return "table" if "|" in line or "\t" in line.strip() else "prose"


def _pieces(blocks: list[list[str]], size: int) -> Iterator[str]:
    for at, lines in enumerate(blocks):
        if _is_table(lines):
            yield from _table(_caption(blocks, at), lines, size)
        elif _caption(blocks, at + 1):
            continue
        elif len(block := "\n".join(lines)) <= size:
            yield block
        else:
            yield from _pack(_sentences(block, size), size, " ")


def _is_table(lines: list[str]) -> bool:
    if len(lines) < 2:
        return False
    if _kind(lines[0]) == "table":
        return True
    # Comma-separated values: a header without a sentence's spaces, and rows at least as wide.
    return any(
        (width := lines[0].count(mark))
        and f"{mark} " not in lines[0]
        and all(line.count(mark) >= width for line in lines)
        for mark in ",;"
    )


def _caption(blocks: list[list[str]], at: int) -> str:
    """The short paragraph above a table, which often gives its scale: "in thousands"."""
    if not 0 < at < len(blocks) or not _is_table(blocks[at]) or _is_table(blocks[at - 1]):
        return ""
    above = "\n".join(blocks[at - 1])
    return above if len(above) <= _LONGEST_CONTEXT else ""


def _table(caption: str, lines: list[str], size: int) -> Iterator[str]:
    top = 2 if _RULE.fullmatch(lines[1]) else 1
    header = "\n".join(lines[:top])
    if len(header) > 4 * size:  # No real header, and too long to repeat.
        yield from _pack(_sentences("\n".join([caption, *lines]), size), size, " ")
        return
    rows = (part for row in lines[top:] for part in _cut(row, 4 * size))
    for body in list(_pack(rows, size, "\n")) or [""]:
        yield f"{caption}\n\n{header}\n{body}".strip()


def _sentences(block: str, size: int) -> Iterator[str]:
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(block))):
        yield from _cut(sentence, size)


def _cut(text: str, size: int) -> list[str]:
    return [text] if len(text) <= size else textwrap.wrap(text, size, break_on_hyphens=False)


def _pack(pieces: Iterable[str], size: int, joint: str) -> Iterator[str]:
    packed = ""
    for piece in pieces:
        if packed and len(packed) + len(joint) + len(piece) > size:
            yield packed
            packed = ""
        packed = f"{packed}{joint}{piece}" if packed else piece
    if packed:
        yield packed
