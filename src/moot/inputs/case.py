"""Turns a question and its material into a case that is fit to send."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from moot.errors import InputError
from moot.inputs.document import Document, Page, Reading, Source
from moot.inputs.secrets import is_private_key, mask
from moot.inputs.secrets.files import is_secret_file
from moot.records.base import Attachment
from moot.records.case import Case
from moot.records.text import clean

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Attachments = Mapping[str, str] | Iterable[Attachment | Mapping[str, str]]


def gather(
    question: str, files: Paths, attachments: Attachments, max_bytes: int
) -> tuple[list[Attachment], list[str]]:
    """All the material, unmasked, and warnings about what was left out."""
    if not isinstance(question, str) or not question.strip(" \t\r\n\ufeff\u200b\xa0"):
        raise InputError("The question is empty. Give the council something to judge.")
    material, warnings = admitted(attachments)
    if files:
        from moot.inputs.files import read_paths

        reading = read_paths(as_paths(files), max_bytes=max_bytes)
        material += [Attachment(name=item.name, text=item.text) for item in reading.documents]
        warnings += reading.warnings
    texts = [question, *(item.text for item in material)]
    if (size := sum(len(text.encode(errors="replace")) for text in texts)) > max_bytes:
        raise InputError(
            f"The text has {size:,} bytes, over max_input_bytes ({max_bytes:,}). "
            "Give less, or raise that setting."
        )
    return material, warnings


def admitted(attachments: Attachments) -> tuple[list[Attachment], list[str]]:
    """The attachments that are not secret files, and a warning for each that is."""
    material, warnings = [], []
    for item in _as_attachments(attachments):
        if is_secret_file(PurePath(item.name)) or is_private_key(item.text):
            warnings.append(f"Withheld {item.name}: such files hold secrets.")
        else:
            material.append(item)
    return material, warnings


def gather_documents(
    sources: Sequence[Source], attachments: Attachments, max_bytes: int
) -> Reading:
    """Material that keeps its pages, unmasked, for a protocol that sends only parts of it."""
    from moot.inputs.files import read_paths

    material, warnings = admitted(attachments)
    given = [Document(item.name, [Page(None, item.text)]) for item in material]
    reading = read_paths([*sources, *given], max_bytes=max_bytes, setting="max_document_bytes")
    return replace(reading, warnings=warnings + reading.warnings)


def as_paths(paths: Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def masked(
    raw: Case, documents: Sequence[Document], keys: Collection[str]
) -> tuple[Case, tuple[Document, ...], list[str]]:
    """The case and documents without their secrets, and a warning for each text that held any."""
    warnings = []

    def hide(text: str, where: str) -> str:
        text, kinds = mask(clean(text), keys)
        if kinds:
            warnings.append(f"Masked in {where}: {', '.join(dict.fromkeys(kinds))}.")
        return text

    if any(mask(option, keys)[1] for option in raw.options):
        raise InputError("One of the --options looks like a secret. Give it a name instead.")
    question = hide(raw.question, "the question")
    attachments = []
    for item in raw.attachments:
        name = hide(item.name, "a file's name")
        attachments.append(Attachment(name=name, text=hide(item.text, name)))
    safe = []
    for document in documents:
        name = hide(document.name, "a file's name")
        pages = [Page(page.number, hide(page.text, name)) for page in document.pages]
        agent = document.agent and hide(document.agent, name)
        safe.append(replace(document, name=name, pages=pages, agent=agent))
    return Case(question, tuple(attachments), raw.options), tuple(safe), warnings


def _as_attachments(given: Attachments) -> list[Attachment]:
    try:
        if isinstance(given, Mapping):
            pairs = list(given.items())
        else:
            fields = [item if isinstance(item, Mapping) else vars(item) for item in given]
            pairs = [(item["name"], item["text"]) for item in fields]
        return [Attachment(name=clean(name), text=clean(text)) for name, text in pairs]
    except (KeyError, TypeError):
        raise InputError("Give each attachment a name and a text; paths go in `files`.") from None


def require_material(material: Sequence[Attachment]) -> None:
    """For a gate that was given files, which must not approve them unseen."""
    if not material:
        raise InputError("Every file was withheld as secret, so the gate has nothing to judge.")
