"""Text made fit for a chat: it calls nobody, and for Telegram it is cut to size. Pure."""

import html
import re
from bisect import bisect_right
from itertools import accumulate

TELEGRAM_LIMIT = 4096
_ROOM_FOR_NUMBER = len("(99999/99999)\n")
# An @ that starts a word, but for one in a link's path; and the joint of a disguised link.
_ACTIVE = re.compile(r"(?<![^\W_])(?<!\w/)@(?=\S)|@(?=everyone|here\b)|\](?=\()|<(?=!\w)")


def inert(text: str) -> str:
    """A space of no width ends each mention and disguised link, and changes nothing to the eye."""
    return _ACTIVE.sub("\\g<0>\u200b", text)


def telegram_chunks(text: str) -> list[str]:
    """Escaped for Telegram's HTML, numbered if there are several, and each within the limit."""
    text = inert(text)
    ends = [0, *accumulate(map(_units, text))]
    if ends[-1] <= TELEGRAM_LIMIT:
        return [html.escape(text, quote=False)]
    pieces, start = [], 0
    while start < len(text):
        end = bisect_right(ends, ends[start] + TELEGRAM_LIMIT - _ROOM_FOR_NUMBER) - 1
        if end < len(text):
            breaks = (text.rfind(gap, (start + end) // 2, end) + 1 for gap in ("\n\n", "\n", " "))
            end = next(filter(None, breaks), end)
        pieces.append(html.escape(text[start:end], quote=False))
        start = end
    return [f"({number}/{len(pieces)})\n{piece}" for number, piece in enumerate(pieces, 1)]


def _units(character: str) -> int:
    """Telegram counts in UTF-16."""
    return 2 if character > "\uffff" else len(html.escape(character, quote=False))
