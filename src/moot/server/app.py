"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from moot.council.served import ServedCouncil
from moot.errors import MootError
from moot.server import pages
from moot.server.api import chat, deliberating, memory, operations, records, research
from moot.server.api.problems import answer_to
from moot.server.limits import BodyLimit
from moot.server.service import Service


def create_app(council: ServedCouncil) -> FastAPI:
    service = Service(council)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await service.finish()

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,  # FastAPI's own needs no token, and its pages load from other hosts.
        redirect_slashes=False,
        exception_handlers={HTTPException: _refuse, MootError: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    app.state.attempts = chat.Attempts()
    app.add_middleware(BodyLimit, most=council.settings.server.max_body_bytes)
    # `include_router` would build each route a second time, during the first request.
    for module in (deliberating, records, research, memory, chat, operations):
        app.router.routes += module.router.routes
    app.router.routes += operations.public.routes
    pages.install(app)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return answer_to(error)
