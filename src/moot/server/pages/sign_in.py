"""Signing in with a token or a one-time link, and out again."""

from starlette.responses import Response

from moot.records.access import Actor
from moot.server.pages.visits import SESSION_COOKIE, Visit, redirect


async def form(visit: Visit) -> Response:
    query = visit.request.query_params
    wanted = query.get("next", "/")
    # A link checker's HEAD must not use the link up.
    if "code" not in query or visit.request.method != "GET":
        return await visit.sign_in_page(200, wanted)
    if token := await visit.service.call(visit.council.tokens.redeem, query["code"]):
        return await _begin(visit, token, wanted)
    problem = "That link has been used or has expired. Sign in with a token."
    return await visit.sign_in_page(401, wanted, problem)


async def sign_in(visit: Visit) -> Response:
    token, wanted = visit.field("token").strip(), visit.field("next")
    if await visit.service.identify(token):
        return await _begin(visit, token, wanted)
    return await visit.sign_in_page(401, wanted, "That token is unknown, or was revoked.")


async def sign_out(visit: Visit, _: Actor) -> Response:
    await visit.service.call(visit.sessions.end, visit.secret)
    response = redirect("/sign-in")
    visit.set_cookie(response, SESSION_COOKIE, "")
    return response


async def _begin(visit: Visit, token: str, wanted: str) -> Response:
    response = redirect(wanted)
    secret = await visit.service.call(visit.sessions.begin, token)
    visit.set_cookie(response, SESSION_COOKIE, secret)
    return response
