"""Writing a sheet in the format that its name gives. It appears whole or not at all."""

import csv
import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from moot.atomic import replacing
from moot.errors import InputError, MootError, needs_extra
from moot.inputs.sheets.grid import text_of

_FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")
_LONGEST_XLSX_CELL = 32_767
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"-\d+(?:\.\d+)?")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[Sequence[Any]]


def require_writable(out: Path, source: Path, longest_cell: int) -> None:
    """Found before any call is paid for."""
    suffix = out.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError("--out must end in .csv, .tsv, .xlsx or .jsonl.")
    if out.exists() and out.samefile(source):
        raise InputError("--out is the input, which is never overwritten. Give another name.")
    folder = out.resolve().parent
    if (out.exists() and not out.is_file()) or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write to {out}. Give --out a file in a folder that exists.")
    if suffix == ".xlsx":
        with needs_extra("documents", "Writing XLSX"):
            import openpyxl  # noqa: F401
        if longest_cell > _LONGEST_XLSX_CELL:
            most = f"XLSX holds {_LONGEST_XLSX_CELL:,} characters in a cell"
            raise InputError(f"{most}, and {source} has a longer one. Give --out a .csv.")


def write_sheet(out: Path, columns: Sequence[str], rows: Rows) -> None:
    suffix = out.suffix.lower()
    try:
        with replacing(out.resolve()) as partial:
            if suffix == ".xlsx":
                _excel(partial, chain([columns], rows))
            elif suffix in (".csv", ".tsv"):
                _delimited(partial, chain([columns], rows), "," if suffix == ".csv" else "\t")
            else:
                _objects(partial, columns, rows)
    except OSError as error:
        raise MootError(
            f"Cannot write to {out}: {error.strerror}. The ledger has every ballot; run it again."
        ) from None


def _delimited(path: Path, rows: Rows, delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([_guarded(text_of(cell)) for cell in row] for row in rows)


def _guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _objects(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            file.write(json.dumps(dict(zip(columns, row, strict=True))) + "\n")


def _excel(path: Path, rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"

    def cell_of(value: Any) -> Any:
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text_of(value))
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        if _FORMULA.match(text):
            cell.quotePrefix = True
        return cell

    for row in rows:
        sheet.append([cell_of(value) for value in row])
    book.save(path)
