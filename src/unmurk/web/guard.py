"""Putting the local servers' guards around the application."""

from fastapi.datastructures import Headers
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unmurk.guard import HEADERS, refusal

_HEADERS = [(name.encode(), value.encode()) for name, value in HEADERS.items()]


def guarded(app: ASGIApp) -> ASGIApp:
    """`app`, answering only its own page and programs that are not browsers."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        cause = refusal(scope["path"], Headers(scope=scope).get)
        await (JSONResponse({"error": cause}, 403) if cause else app)(scope, receive, send_with_headers)

    return answer
