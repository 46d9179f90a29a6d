"""The server: the page's files, and an API route for each of its requests."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, get_args

import numpy as np
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from glassnet.errors import InputError
from glassnet.lab import frame
from glassnet.lab.guard import Guard
from glassnet.lab.query import Query, plain
from glassnet.lab.session import LabSession
from glassnet.lab.view import CANCELLABLE, Answer, Queue
from glassnet.lab.views import VIEWS

MOST_BYTES = 28 << 20  # Of a request. In base 64, that is a photo of 20 MB.

_STATIC = Path(__file__).parent / "static"
# Only these are served. Their types are named here, as Windows may have .js down as plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES} | {
    "": _STATIC / "index.html",
    "style.css": Path(__file__).parents[1] / "report" / "templates" / "style.css",
}


def application(session: LabSession, token: str = "") -> ASGIApp:
    threads = {queue: ThreadPoolExecutor(1, f"glassnet lab {queue}") for queue in get_args(Queue)}
    routes = [_route("/api/runs", session, frame.runs, threads["training"], can_cancel=False)]
    for view in VIEWS:
        for queue, answers in view.routes.items():
            for answer in answers:
                path = f"/api/{view.name}/{answer.__name__}"
                routes.append(_route(path, session, answer, threads[queue], can_cancel=queue in CANCELLABLE))
    routes.append(Route("/{name:path}", _file))
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)] if token else routes), token)


async def _file(request: Request) -> Response:
    path = _FILES.get(request.path_params["name"])
    return FileResponse(path, media_type=_TYPES[path.suffix]) if path else Response("Not found", 404)


def _route(path: str, session: LabSession, answer: Answer, thread: ThreadPoolExecutor, can_cancel: bool) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    return JSONResponse({"error": "That is over the lab's limit of 20 MB for an upload."}, 413)
        except ClientDisconnect:
            return Response(status_code=400)
        response = asyncio.wrap_future(thread.submit(_respond, session, answer, bytes(body)))
        if not can_cancel:
            return await response
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        _, pending = await asyncio.wait([response, disconnect], return_when=asyncio.FIRST_COMPLETED)
        for each in pending:
            each.cancel()
        return Response(status_code=400) if response.cancelled() else response.result()

    return Route(path, endpoint, methods=["POST"])


def _respond(session: LabSession, answer: Answer, body: bytes) -> Response:
    try:
        query = Query.parsed(body)
        if query.text("launch", 100) not in ("", session.launch):
            return JSONResponse({"error": "The lab has been started again since this page was loaded."}, 409)
        with np.errstate(all="ignore"):  # A network on its way to diverging overflows, and the page shows gaps.
            return JSONResponse(plain(answer(session, query)))
    except (InputError, OSError) as error:
        return JSONResponse({"error": str(error)}, 400)
    except Exception as error:
        logging.getLogger(__name__).exception("The lab could not answer.")
        return JSONResponse({"error": f"The lab could not work that out ({type(error).__name__}: {error})."}, 500)
