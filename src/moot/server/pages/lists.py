"""The review queue and the history, a page at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args
from urllib.parse import urlencode

from starlette.responses import Response

from moot.errors import InputError
from moot.ledger.waiting import waiting
from moot.records.access import Actor
from moot.records.base import Record, Status
from moot.records.kinds import KINDS
from moot.server.pages.views import plain
from moot.server.pages.visits import Visit

_QUEUE_PAGE, _HISTORY_PAGE = 10, 25
_FILTERS = (
    "search",
    "kind",
    "status",
    "since",
    "until",
    "min_dissent",
    "specialist",
    "flag",
    "wrong",
)


async def queue(visit: Visit, actor: Actor) -> Response:
    query = visit.request.query_params
    cursor, decided = query.get("cursor", ""), query.get("decided")

    def read() -> dict[str, Any]:
        found = waiting(visit.council.database, _QUEUE_PAGE + 1, cursor)
        return {
            "entries": [
                (each, visit.overview.refusal(actor, each)) for each in found[:_QUEUE_PAGE]
            ],
            "decided": decided and visit.council.show(decided),
            **_links("/review", {}, cursor, found, _QUEUE_PAGE),
        }

    return await visit.page("queue.html", cursor=cursor, **await visit.service.call(read))


async def history(visit: Visit, _: Actor) -> Response:
    query = visit.request.query_params
    given = {name: text for name in _FILTERS if (text := query.get(name, "").strip())}
    cursor = query.get("cursor", "")
    try:
        filters = _typed(given) | {"limit": _HISTORY_PAGE + 1, "cursor": cursor or None}
        found, problem = await visit.service.call(visit.council.history, **filters), ""
    except InputError as error:
        found, problem = [], plain(str(error))
    return await visit.page(
        "history.html",
        422 if problem else 200,
        error=problem,
        given=given,
        kinds=KINDS,
        statuses=get_args(Status),
        records=found[:_HISTORY_PAGE],
        **_links("/history", given, cursor, found, _HISTORY_PAGE),
    )


def _typed(given: Mapping[str, str]) -> dict[str, Any]:
    try:
        least = float(given["min_dissent"]) if "min_dissent" in given else None
    except ValueError:
        raise InputError("The least dissent must be a number from 0 to 1.") from None
    return {**given, "min_dissent": least, "wrong": given.get("wrong") == "true"}


def _links(
    path: str, given: Mapping[str, str], cursor: str, found: Sequence[Record], size: int
) -> dict[str, str]:
    """`found` has one more than a page if there are older records."""
    older = {**given, "cursor": found[size - 1].id} if len(found) > size else None
    return {
        "newest": f"{path}?{urlencode(given)}".rstrip("?") if cursor else "",
        "older": f"{path}?{urlencode(older)}" if older else "",
    }
