"""Recognises the flags that have an effect, however a model spells them."""

import re
from collections.abc import Iterable

from moot.settings.specialists import SPECIALISTS

NEEDS_RESEARCH = "NEEDS RESEARCH"
NO_AUTO_RESEARCH = "NO AUTO-RESEARCH"

_NOTHING = {"", "NONE", "NULL", "NIL", "N A", "NA", "NO", "FALSE", "NO FLAG", "NO CONCERN"}
_DETAIL = re.compile(r"[:(\]—–]|\s-\s")
_SEPARATOR = re.compile(r"[,;\n]")


def flag_key(flag: str) -> str:
    """What is left of a flag without its brackets, case, punctuation and plural."""
    return " ".join(re.findall(r"[^\W_]+", flag.upper())).removesuffix("S")


_KNOWN = {
    flag_key(flag): flag
    for flag in (NEEDS_RESEARCH, NO_AUTO_RESEARCH, *(item.flag for item in SPECIALISTS.values()))
} | {flag_key("DO NOT AUTO-RESEARCH"): NO_AUTO_RESEARCH}


def read_flags(raised: Iterable[str], own: str | None) -> list[str]:
    """Known flags under their proper names, and any other as it came."""
    known = _KNOWN | ({flag_key(own): own} if own else {})
    flags: list[str] = []
    for text in raised:
        heads = (_DETAIL.split(part)[0] for part in _SEPARATOR.split(text))
        keys = [flag_key(part) for part in (text, *heads, *re.findall(r"\[([^][]*)]", text))]
        found = [known[key] for key in keys if key in known]
        flags += found or ([] if keys[0] in _NOTHING else [text])
    return list(dict.fromkeys(flags))
