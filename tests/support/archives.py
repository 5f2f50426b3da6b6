"""Separate ledgers, and what is in the files that they leave."""

import gzip
import os
from functools import partial
from pathlib import Path
from unittest.mock import patch

from support.councils import fixed


def council_at(name, store=None):
    """A divided council that always rejects, with its ledger in `store`, or the folder `name`."""
    url = store.url if store else ""
    with patch.dict(os.environ, MOOT_HOME=str(Path(name).absolute()), MOOT_DATABASE_URL=url):
        council = fixed("reject", "reject", "approve")
        council.verify()
    council.vote = partial(council.vote, follow_up=False)  # No alert, so a vote is one event.
    return council


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def holding(text, files):
    """The names of the files in which the text stands."""
    return [
        name
        for name, data in files.items()
        if text.encode() in (gzip.decompress(data) if name.endswith(".gz") else data)
    ]
