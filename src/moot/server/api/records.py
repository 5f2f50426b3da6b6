"""`/v1/deliberations`: reading records, and ruling on them."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from pydantic import Field

from moot.records.base import Record, Status
from moot.records.transcript import Transcript
from moot.server.api.route import Caller, Serving, needs, new_router, reply
from moot.server.bodies import Body, Label, OutcomeBody, ReviewBody, Share

router = new_router("deliberations")


class Page(Body):
    kind: str | None = None
    status: Status | None = None
    since: str | None = None
    until: str | None = None
    min_dissent: Share | None = None
    flag: Label | None = None
    specialist: Label | None = None
    search: str | None = Field(None, max_length=1000)
    attack_category: Label | None = None
    pattern: Label | None = None
    min_agreement: Share | None = None
    min_f_delta: Share | None = None
    wrong: bool = False
    limit: int = Field(20, ge=1, le=5000)
    cursor: Label | None = Field(None, description="The id of the last record of the page before.")


@router.get("/v1/deliberations", response_model=list[Record])
async def history(request: Request, service: Serving, page: Annotated[Page, Query()]) -> Response:
    """Records, newest first. While there are more, the `Link` header gives the next page."""

    def read() -> Response:
        found = service.council.history(**page.model_dump() | {"limit": page.limit + 1})
        if len(found) <= page.limit:
            return reply(found)
        query = urlencode({**request.query_params, "cursor": found[-2].id})
        return reply(found[:-1], headers={"Link": f'</v1/deliberations?{query}>; rel="next"'})

    return await service.call(read)


@router.get("/v1/deliberations/{record_id}", response_model=Record)
async def show(service: Serving, record_id: str) -> Response:
    """A record as it now stands, with all the fields of its kind."""
    return reply(await service.call(service.council.show, record_id))


@router.get("/v1/deliberations/{record_id}/transcript", response_model=Transcript)
async def transcript(service: Serving, actor: Caller, record_id: str) -> Response:
    """Every prompt and raw reply. The settings that were in force need the role `review`."""
    return reply(await service.call(service.council.transcript_as, actor, record_id))


@router.post(
    "/v1/deliberations/{record_id}/review", response_model=Record, openapi_extra=needs("review")
)
async def review(service: Serving, actor: Caller, record_id: str, body: ReviewBody) -> Response:
    """Decide someone else's request that is `needs_review` or `rejected`."""
    given = body.model_dump()
    return reply(await service.call(service.council.review_as, actor, record_id, **given))


@router.post(
    "/v1/deliberations/{record_id}/outcome", response_model=Record, openapi_extra=needs("review")
)
async def outcome(service: Serving, actor: Caller, record_id: str, body: OutcomeBody) -> Response:
    """Record what turned out right."""
    return reply(await service.call(service.council.outcome_as, actor, record_id, body.truth))
