"""A cleaned question into a report, by whichever backend the settings name."""

import asyncio

from moot.errors import SettingsError
from moot.models.panel import Panel
from moot.research.backends import ii_researcher, writing
from moot.research.backends.folder import Folder
from moot.research.backends.loop import research
from moot.research.backends.report import Report, ResearchError
from moot.research.backends.searxng import Web
from moot.retrieval.embedder import Embedder
from moot.settings.research import Persona, Research

__all__ = ["Report", "ResearchError", "investigate"]


async def investigate(
    query: str,
    settings: Research,
    *,
    panel: Panel | None = None,
    persona: Persona | None = None,
    embedder: Embedder | None = None,
) -> Report:
    """`query` is all that leaves. ii-researcher needs a `panel` only to rewrite for a persona.

    Raises ResearchError, or a UsageError that no second try would mend.
    """
    if settings.backend == "ii-researcher" and settings.url:
        report = await ii_researcher.research(query, settings.url, settings.timeout)
        return await writing.rewrite(report, panel, persona) if panel and persona else report
    library: Folder | Web
    if settings.backend == "searxng" and settings.url:
        library = Web(settings.url, settings.allow_private, embedder)
    elif settings.backend == "folder" and settings.path:
        library = Folder(settings.path, embedder)
    else:
        raise SettingsError("Research needs a backend. Set it in [research], with its url or path.")
    if panel is None:
        raise SettingsError(f"The {settings.backend} backend needs a model. Set `model`.")
    await panel.prepare([panel.role("researcher")])  # A first download is not research time.
    try:
        async with asyncio.timeout(settings.timeout):
            return await research(query, library, panel, persona)
    except TimeoutError:
        raise ResearchError.overdue(settings.timeout) from None
