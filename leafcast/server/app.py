"""The web app: which URL gets which answer, and how an error becomes a response."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from coordinator.fleet.service.watch import Snapshot
from coordinator.fleet.settings import FleetSettings
from leafcast.server import metrics, page
from leafcast.server.access import Guard, refusal
from leafcast.server.api import Api, Json
from leafcast.server.bodies import Body, PerSnapshot
from leafcast.server.queries import EachNode, Nothing, OneNode, Place, Span
from leafcast.server.turns import Turns

MOST_READERS, TURN_SECONDS = 2, 2  # of the store
_SNAPSHOT_SECONDS = 10

Query = TypeVar("Query")


class Served(Protocol):
    """What the routes need of a `Service`, which replaces both attributes as it runs."""

    snapshot: Snapshot
    settings: FleetSettings


def make_app(service: Served, folder: Path, is_loopback: bool = True) -> ASGIApp:
    """Returns the app that serves this fleet's page, API and metrics, behind a `Guard`."""
    api, front, files = Api(folder, lambda: service.snapshot), page.front(), page.static_files()
    listed = PerSnapshot(lambda seen: Body(_listed(seen), JSONResponse.media_type))
    measured = PerSnapshot(lambda seen: Body(metrics.exposition(seen), metrics.MEDIA_TYPE))
    summing, reading = Turns(1, _SNAPSHOT_SECONDS), Turns(MOST_READERS, TURN_SECONDS)

    async def from_store(find: Callable[[Query], Json], query: Query) -> Response:
        return await reading.take(lambda: JSONResponse(find(query)))

    async def front_page(request: Request) -> Response:
        return front.answer(request)

    async def static_file(request: Request) -> Response:
        if (name := request.path_params["name"]) not in files:
            raise HTTPException(404)
        return files[name].answer(request)

    async def all_metrics(request: Request) -> Response:
        return await summing.take(lambda: measured(service.snapshot).answer(request))

    async def nodes(request: Request) -> Response:
        Nothing.model_validate(dict(request.query_params))
        return await summing.take(lambda: listed(service.snapshot).answer(request))

    async def own_state(request: Request) -> Response:
        return JSONResponse(api.service())

    async def node(request: Request) -> Response:
        return await from_store(api.node, OneNode.model_validate(dict(request.query_params)))

    async def readings(request: Request) -> Response:
        given = dict(request.query_params)
        if given.keys() <= EachNode.model_fields.keys():
            return await from_store(api.last_readings, EachNode.model_validate(given))
        return await from_store(api.readings, Span.model_validate(given))

    async def predictions(request: Request) -> Response:
        given = dict(request.query_params)
        if given.keys() <= EachNode.model_fields.keys():
            return await from_store(api.present_predictions, EachNode.model_validate(given))
        if given.keys() & {"lat", "lon"}:
            return await from_store(api.prediction_at, Place.model_validate(given))
        return await from_store(api.predictions, Span.model_validate(given))

    app = Starlette(
        routes=[
            Route("/", front_page),
            Route("/static/{name}", static_file),
            Route("/metrics", all_metrics),
            Route("/api/nodes", nodes),
            Route("/api/service", own_state),
            Route("/api/node", node),
            Route("/api/readings", readings),
            Route("/api/predictions", predictions),
        ],
        middleware=[Middleware(GZipMiddleware, compresslevel=3)],
        exception_handlers=dict.fromkeys((HTTPException, ValidationError, Exception), _refused),
    )
    app.router.redirect_slashes = False
    return Guard(app, lambda: service.settings.serve.token, is_loopback)


def _listed(snapshot: Snapshot) -> bytes:
    return b"[%b]" % b",".join(to_json(row.as_json()) for row in snapshot.nodes)


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        causes = {"missing": "it is needed here", "extra_forbidden": "no such parameter here"}
        cause = causes.get(first["type"]) or first["msg"].removeprefix("Value error, ")
        return refusal(400, f"{str(first['loc'][0])[:60]}: {cause}")
    if not isinstance(error, HTTPException):
        return refusal(500, "the service could not answer; its log says why")
    if error.detail == "Not Found":
        routes = (each.path for each in request.app.routes if "{" not in each.path)
        return refusal(404, f"no such route; there are {', '.join(routes)}")
    return refusal(error.status_code, error.detail, error.headers)
