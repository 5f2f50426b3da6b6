"""DOCX and XLSX are both ZIP archives: tell them apart, and refuse one that expands hugely."""

import io
import zipfile

from moot.errors import InputError
from moot.inputs.document import Budget

_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
# Word wraps the text of a table in some forty times as much markup.
_MARKUP_PER_TEXT = 40
_LEAST_EXPANSION_BYTES = 40_000_000
MOST_EXPANSION = 200
"""Times the packed size. Real markup packs some tens of times."""


def read_office(data: bytes, name: str, budget: Budget, warnings: list[str]) -> str:
    if data.startswith(_OLD_OR_ENCRYPTED):
        raise InputError(
            f"{name} is encrypted, or in an old Office format. "
            "Save it as DOCX or XLSX without a password."
        )
    archive = zipfile.ZipFile(io.BytesIO(data))
    folders = {part.partition("/")[0] for part in archive.namelist()}
    if "[Content_Types].xml" not in folders or not folders & {"word", "xl"}:
        raise InputError(f"{name} is binary. Give UTF-8 text, PDF, DOCX, XLSX or HTML instead.")
    # Pictures are compressed already, so only markup counts. zipfile holds parts to these sizes.
    size = sum(part.file_size for part in archive.infolist())
    if size - len(data) > max(_LEAST_EXPANSION_BYTES, budget.left * _MARKUP_PER_TEXT):
        raise InputError(
            f"{name} expands to {size // 10**6:,} MB, too much for max_input_bytes. "
            "Split it, or raise that setting."
        )
    if size > max(_LEAST_EXPANSION_BYTES, len(data) * MOST_EXPANSION):
        raise InputError(
            f"{name} expands to {size // 10**6:,} MB, over {MOST_EXPANSION} times its size. "
            "Give its text instead."
        )
    if "word" in folders:
        from moot.inputs.formats.word import read_docx

        return read_docx(data, budget)
    from moot.inputs.formats.excel import read_xlsx

    return read_xlsx(data, name, budget, warnings)
