"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from moot.council.served import ServedCouncil
from moot.errors import ForbiddenError, MootError, NotFoundError, UsageError
from moot.records.access import Actor
from moot.server import pages
from moot.server.bodies import ReviewBody, VoteBody
from moot.server.service import Service


def create_app(council: ServedCouncil) -> FastAPI:
    service = Service(council)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await service.finish()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.service = service

    class Unknown(MootError):
        pass

    async def caller(request: Request) -> Actor:
        token = request.headers.get("authorization", "").partition(" ")[2]
        if actor := await service.identify(token):
            return actor
        raise Unknown("Give a token.")

    @app.exception_handler(MootError)
    async def refuse(_: Request, error: MootError) -> JSONResponse:
        codes = {Unknown: 401, ForbiddenError: 403, NotFoundError: 404, UsageError: 422}
        status = next((code for kind, code in codes.items() if isinstance(error, kind)), 503)
        return JSONResponse({"error": {"message": str(error), "param": None}}, status)

    @app.get("/healthz")
    async def healthz() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @app.post("/v1/council/vote")
    async def vote(request: Request, body: VoteBody) -> JSONResponse:
        record = await service.start(await caller(request), body)
        return JSONResponse(record.model_dump(mode="json"), 502 if record.status == "failed" else 200)

    @app.get("/v1/deliberations/{record_id}")
    async def show(request: Request, record_id: str) -> JSONResponse:
        await caller(request)
        return JSONResponse((await service.call(council.show, record_id)).model_dump(mode="json"))

    @app.post("/v1/deliberations/{record_id}/review")
    async def review(request: Request, record_id: str, body: ReviewBody) -> JSONResponse:
        actor = await caller(request)
        record = await service.call(council.review_as, actor, record_id, **body.model_dump())
        return JSONResponse(record.model_dump(mode="json"))

    pages.install(app)
    return app
