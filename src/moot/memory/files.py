"""Reading memories from JSON Lines."""

import json
import os
import sys
from collections.abc import Collection
from pathlib import Path

from moot.errors import InputError
from moot.inputs.text import decode, printable
from moot.ledger.chain import Event
from moot.memory.making import draft

_SHAPE = 'Each line must be a JSON object such as {"content": "text", "metadata": {}}.'


def read_notes(
    path: str | os.PathLike[str], secrets: Collection[str]
) -> tuple[list[Event], list[str]]:
    """The event for each line, and any warnings. `-` is standard input."""
    name = "stdin" if path == "-" else printable(os.fspath(path))
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {why}. Name a file of JSON Lines.") from error
    text, warnings = decode(data, name)
    notes = []
    # Joined files keep their byte order marks, and old Windows tools end a file with Ctrl-Z.
    for number, line in enumerate(text.removesuffix("\x1a").split("\n"), 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                notes.append(_note(line, secrets))
            except InputError as error:
                raise InputError(f"{name}, line {number}: {error} Nothing was imported.") from error
    if not notes:
        raise InputError(f"{name} holds no memories. {_SHAPE}")
    return notes, warnings


def _note(line: str, secrets: Collection[str]) -> Event:
    try:
        found = json.loads(line, strict=False)
    except (RecursionError, ValueError) as error:
        raise InputError(_SHAPE) from error
    if not isinstance(found, dict) or "content" not in found:
        raise InputError(_SHAPE)
    return draft(found["content"], metadata=found.get("metadata"), secrets=secrets)
