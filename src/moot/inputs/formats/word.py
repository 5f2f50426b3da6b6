"""A DOCX as Markdown.

python-docx opens the package, but its paragraphs leave out tracked insertions, content controls,
text boxes and notes, so the markup is walked here.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.parser import parse_xml

from moot.inputs.document import Budget
from moot.inputs.formats.tables import MAX_SPAN, pipe_table, spread

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Tracked deletions, formatting, and the second copy of a text box that is kept for old readers.
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTE_PREFIXES = {"footnote": "", "endnote": "end", "comment": "comment"}
_SPARE_BYTES = 10_000
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_HEADING = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)


def read_docx(data: bytes, budget: Budget) -> str:
    document = docx.Document(io.BytesIO(data))
    # Counting is quick, and walking millions of empty paragraphs is not.
    budget.require(2 * int(document.element.xpath("count(//w:p)")) - _SPARE_BYTES)
    return _Walker(document, budget).read()


class _Walker:
    def __init__(self, document: Any, budget: Budget) -> None:
        self._document = document
        self._budget = budget
        self._styles = {style.get(_W + "styleId"): style for style in document.styles.element}
        self._numbered = set(self._numbered_levels())
        self._counts: Counter[tuple[str, str]] = Counter()

    def read(self) -> str:
        blocks = [*self._margins("header"), *self._blocks(self._document.element.body)]
        for kind, prefix in _NOTE_PREFIXES.items():
            for part in self._parts(kind + "s"):
                for note in part.iterchildren(_W + kind):
                    if text := " ".join(self._blocks(note)):
                        blocks.append(f"[^{prefix}{note.get(_W + 'id')}]: {text}")
        return "\n\n".join([*blocks, *self._margins("footer")])

    def _parts(self, kind: str) -> Iterator[Any]:
        for relation in self._document.part.rels.values():
            if relation.reltype.endswith("/" + kind) and not relation.is_external:
                yield parse_xml(relation.target_part.blob)

    def _margins(self, kind: str) -> list[str]:
        """Sections repeat their headers and footers, and once is enough."""
        return list(dict.fromkeys(b for part in self._parts(kind) for b in self._blocks(part)))

    def _numbered_levels(self) -> Iterator[tuple[str, str]]:
        for part in self._parts("numbering"):
            lists = {a.get(_W + "abstractNumId"): a for a in part.iter(_W + "abstractNum")}
            for use in part.iter(_W + "num"):
                for level in lists.get(_value(use, "abstractNumId"), ()):
                    if _value(level, "numFmt") not in ("", "bullet", "none"):
                        yield use.get(_W + "numId"), level.get(_W + "ilvl")

    def _blocks(self, parent: Any) -> Iterator[str]:
        for element in _within(parent, "p", "tbl"):
            if _tag(element) == "tbl":
                text = self._table(element)
            elif text := self._budget.spend("".join(self._inline(element)).strip()):
                text = self._prefix(element) + text
            if text:
                yield text

    def _inline(self, parent: Any) -> Iterator[str]:
        for element in parent:
            tag = _tag(element)
            if tag == "t":
                # Raised digits set on the line would change the figure before them.
                raised = _value(parent, "rPr", "vertAlign") == "superscript"
                yield (element.text or "").translate(_SUPERSCRIPTS if raised else {})
            elif tag in _CHARACTERS:
                yield _CHARACTERS[tag]
            elif (note := tag.removesuffix("Reference")) in _NOTE_PREFIXES:
                yield f"[^{_NOTE_PREFIXES[note]}{element.get(_W + 'id')}]"
            elif tag == "txbxContent":
                boxed = "\n\n".join(self._blocks(element))
                self._budget.left += len(boxed)  # the enclosing paragraph counts it again
                yield f"\n\n{boxed}\n\n"
            elif tag not in _UNSEEN:
                yield from self._inline(element)

    def _prefix(self, paragraph: Any) -> str:
        style = self._styles.get(_value(paragraph, "pPr", "pStyle"), paragraph)
        if heading := _HEADING.fullmatch(_value(style, "name")):
            return "#" * min(int(heading[1] or 1), 6) + " "
        source = paragraph if _value(paragraph, "pPr", "numPr", "numId") else style
        number = _value(source, "pPr", "numPr", "numId")
        if number in ("", "0"):
            return ""
        level = _value(source, "pPr", "numPr", "ilvl") or "0"
        self._counts[number, level] += 1
        for deeper in range(int(level) + 1, 9):
            self._counts[number, str(deeper)] = 0
        sign = f"{self._counts[number, level]}." if (number, level) in self._numbered else "-"
        return f"{'  ' * min(int(level), 8)}{sign} "

    def _table(self, table: Any) -> str:
        rows: list[list[str]] = []
        room = Budget(self._budget.left)
        for element in _within(table, "tr"):
            row = [""] * min(int(_value(element, "trPr", "gridBefore") or 0), MAX_SPAN)
            for cell in _within(element, "tc"):
                text = " ".join(self._blocks(cell))
                merged = cell.find(f"{_W}tcPr/{_W}vMerge") is not None
                if merged and not text and rows and _value(cell, "tcPr", "vMerge") != "restart":
                    text = spread("".join(rows[-1][len(row) : len(row) + 1]))
                span = min(int(_value(cell, "tcPr", "gridSpan") or 1), MAX_SPAN)
                row += [text, *[spread(text)] * (span - 1)]
            room.spend("|".join(row))
            rows.append(row)
        return pipe_table(rows, self._budget)


def _within(parent: Any, *tags: str) -> Iterator[Any]:
    """The nearest elements with these tags, through wrappers such as content controls."""
    for element in parent:
        if _tag(element) in tags:
            yield element
        elif _tag(element) not in _UNSEEN:
            yield from _within(element, *tags)


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _value(element: Any, *path: str) -> str:
    found = element.find("/".join(_W + step for step in path))
    return "" if found is None else str(found.get(_W + "val", ""))
