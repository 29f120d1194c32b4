"""The web application: the routes, the page's files, and one line for each failure."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from unmurk.errors import UnmurkError, UsageError
from unmurk.web.guard import guarded
from unmurk.web.previews import Pending
from unmurk.web.routes import router
from unmurk.web.uploads import MAX_BYTES
from unmurk.web.wording import refusal, without_flags
from unmurk.web.workspace import Workspace

_MAX_OTHER_BODY = 32 << 20
_UPLOAD_PATHS = ("/api/enhance", "/api/files")

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and browsers then refuse modules.


async def _failure(_: Request, error: Exception) -> Response:
    match error:
        case Pending():
            return Response(status_code=202)
        case RequestValidationError():
            status, cause = 400, refusal(error.errors()[0])
        case HTTPException():
            status, cause = error.status_code, error.detail
        case UnmurkError():
            status, cause = 400 if isinstance(error, UsageError) else 422, without_flags(str(error))
        case _:
            status, cause = 500, f"that failed through a fault in unmurk ({type(error).__name__})"
    return JSONResponse({"error": cause}, status)


def create_app(workspace: Workspace) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,  # Its pages load scripts from outside.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (Pending, RequestValidationError, HTTPException, UnmurkError, Exception):
        app.add_exception_handler(kind, _failure)
    app.state.workspace = workspace
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        """FastAPI has an option for this, but not on Python 3.10."""
        most = MAX_BYTES if scope.get("path") in _UPLOAD_PATHS else _MAX_OTHER_BODY
        await RequestBodyLimitMiddleware(app, most)(scope, receive, send)

    return guarded(limited)
