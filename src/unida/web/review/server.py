"""The app over HTTP. Every address starts with a secret key."""

import json
import re
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from unida.errors import UnidaError
from unida.web.page import inert, page
from unida.web.review import changes, finishing, pictures, questions
from unida.web.review.session import Session

CALLS: dict[str, Callable[..., Any]] = {
    call.__name__: validate_call(config={"arbitrary_types_allowed": True})(call)
    for call in (
        *(questions.status, questions.images, questions.rows, questions.options, questions.suggest),
        *(questions.overview, questions.sample),
        *(changes.label, changes.confirm, changes.check, changes.rename, changes.drop, changes.undo),
        *(finishing.free_name, finishing.save),
    )
}
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # the address holds the key
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UnidaError(f"Cannot listen on port {port} ({error.strerror}). Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer would wait 40 ms
    return listener


def make_server(session: Session, listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """A server to `run([listener])`, and its address."""
    key = secrets.token_urlsafe(16)
    options: dict[str, Any] = {"log_level": "error", "lifespan": "off", "proxy_headers": False, "ws": "none"}
    config = uvicorn.Config(_private(_app(session), key), timeout_graceful_shutdown=2, **options)
    return uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}/{key}/"


def _app(session: Session) -> Starlette:
    lock = threading.Lock()

    def call(function: Callable[..., Any], **details: Any) -> Awaitable[Any]:
        def alone() -> Any:
            with lock:
                session.catch_up()
                return function(session, **details)

        return run_in_threadpool(alone)

    async def home(request: Request) -> Response:
        return HTMLResponse(page("review", await call(questions.welcome)), headers=HEADERS)

    async def api(request: Request) -> Response:
        try:
            function, details = CALLS[request.path_params["name"]], dict(json.loads(await request.body()))
        except (KeyError, TypeError, ValueError):
            raise HTTPException(400) from None
        answer = await call(function, **details)
        return Response(inert(answer), media_type="application/json", headers=HEADERS)

    async def file(request: Request) -> Response:
        content = await call(finishing.download, name=request.path_params["name"])
        return Response(content, media_type="text/csv", headers=HEADERS)

    def picture(request: Request) -> Response:
        side, row, size = (request.path_params[name] for name in ("side", "row", "size"))
        if not (content := pictures.pictures(session.run.data, side, [row], size)[0]):
            raise HTTPException(404)
        return Response(content, media_type="image/jpeg", headers=HEADERS | {"Cache-Control": "private, max-age=3600"})

    def tiles(request: Request) -> Response:
        rows = re.findall(r"[0-9]{1,9}", request.path_params["rows"])
        return JSONResponse(pictures.tiles(session.run.data, list(map(int, rows))), headers=HEADERS)

    def refuse(request: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error), 400, HEADERS)

    routes = [
        Route("/{key}/", home),
        Route("/{key}/api/{name}", api, methods=["POST"]),
        Route("/{key}/files/{name}", file),
        Route("/{key}/pictures/{side}/{row:int}/{size}", picture),
        Route("/{key}/tiles/{rows}", tiles),
    ]
    return Starlette(routes=routes, exception_handlers=dict.fromkeys((UnidaError, ValidationError, OSError), refuse))


def _private(app: ASGIApp, key: str) -> ASGIApp:
    """Answer only requests that carry the key, name this machine, and come from the app's own page."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        host = headers.get("host", "")  # any port, as SSH may forward another
        opening = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"  # from a link anywhere
        allowed = (
            secrets.compare_digest(scope["path"].removeprefix("/").partition("/")[0].encode(), key.encode())
            and host.partition(":")[0] in ("127.0.0.1", "localhost")
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (opening or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
        )
        refusal = PlainTextResponse("Open the whole address that unida review printed.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded
