"""A PDF's text, page by page."""

import io
import re
import unicodedata

from pypdf import PageObject, PdfReader
from pypdf.errors import DependencyError, LimitReachedError

from moot.errors import InputError
from moot.inputs.document import Budget, Page

_LIGATURE = re.compile("[\ufb00-\ufb06]")


def read_pdf(data: bytes, name: str, budget: Budget) -> list[Page]:
    """Return every page; one that cannot be read has no text."""
    locked = InputError(f"{name} is encrypted. Save a copy without a password, or give its text.")
    try:
        reader = PdfReader(io.BytesIO(data))
        # A PDF that only restricts printing or copying opens with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise locked
        return [
            Page(number, budget.spend(_text(page))) for number, page in enumerate(reader.pages, 1)
        ]
    except (DependencyError, NotImplementedError) as error:
        raise locked from error
    except LimitReachedError as error:
        raise InputError(f"{name} expands too far to read. Split it, or give its text.") from error


def _text(page: PageObject) -> str:
    try:
        lines = [page.extract_text().strip(), *_filled_fields(page)]
    except (MemoryError, DependencyError, LimitReachedError):
        raise
    except Exception:  # one damaged page is reported as unread, and the rest are kept
        return ""
    text = "\n".join(lines).strip()
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _filled_fields(page: PageObject) -> list[str]:
    """What was typed into a form or a text box shows on the page but is not in its content."""
    lines = []
    for reference in page.annotations or []:
        note = reference.get_object()
        if not isinstance(note, dict):
            continue
        field = note["/Parent"] if "/T" not in note and "/Parent" in note else note
        if "/V" in field and isinstance(value := field["/V"], str) and value:
            lines.append(f"{field.get('/T', 'Field')}: {value}")
        elif note.get("/Subtype") == "/FreeText" and "/Contents" in note:
            lines.append(str(note["/Contents"]))
    return lines
