"""The routes."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from fastapi import FastAPI, Request
from fastapi.middleware.gzip import GZipMiddleware
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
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
_READ = ["GET", "HEAD"]

Query = TypeVar("Query")


class Watched(Protocol):
    """What the routes need of a Service. It replaces both as it runs."""

    snapshot: Snapshot
    settings: FleetSettings


def make_app(service: Watched, folder: Path, is_loopback: bool = True) -> ASGIApp:
    """The page, the API and the metrics of the fleet in this folder, behind their guard."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # its docs pages load from a CDN
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(ValidationError, _refused)
    app.add_exception_handler(Exception, _refused)
    api, front, files = Api(folder, lambda: service.snapshot), page.front(), page.static_files()
    listed = PerSnapshot(lambda seen: Body(_listed(seen), JSONResponse.media_type))
    measured = PerSnapshot(lambda seen: Body(metrics.exposition(seen), metrics.MEDIA_TYPE))
    summing, reading = Turns(1, _SNAPSHOT_SECONDS), Turns(MOST_READERS, TURN_SECONDS)

    async def from_store(find: Callable[[Query], Json], query: Query) -> Response:
        return await reading.take(lambda: JSONResponse(find(query)))

    @app.api_route("/", methods=_READ)
    async def front_page(request: Request) -> Response:
        return front.answer(request)

    @app.api_route("/static/{name}", methods=_READ)
    async def static_file(request: Request, name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return files[name].answer(request)

    @app.api_route("/metrics", methods=_READ)
    async def all_metrics(request: Request) -> Response:
        return await summing.take(lambda: measured(service.snapshot).answer(request))

    @app.api_route("/api/nodes", methods=_READ)
    async def nodes(request: Request) -> Response:
        Nothing.model_validate(dict(request.query_params))
        return await summing.take(lambda: listed(service.snapshot).answer(request))

    @app.api_route("/api/service", methods=_READ)
    async def own_state() -> Response:
        return JSONResponse(api.service())

    @app.api_route("/api/node", methods=_READ)
    async def node(request: Request) -> Response:
        return await from_store(api.node, OneNode.model_validate(dict(request.query_params)))

    @app.api_route("/api/readings", methods=_READ)
    async def readings(request: Request) -> Response:
        given = dict(request.query_params)
        if given.keys() <= EachNode.model_fields.keys():
            return await from_store(api.last_readings, EachNode.model_validate(given))
        return await from_store(api.readings, Span.model_validate(given))

    @app.api_route("/api/predictions", methods=_READ)
    async def predictions(request: Request) -> Response:
        given = dict(request.query_params)
        if given.keys() <= EachNode.model_fields.keys():
            return await from_store(api.present_predictions, EachNode.model_validate(given))
        if given.keys() & {"lat", "lon"}:
            return await from_store(api.prediction_at, Place.model_validate(given))
        return await from_store(api.predictions, Span.model_validate(given))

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
