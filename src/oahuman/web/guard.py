"""Closes all of Gradio that the page does not use.

Left open, it serves its shared folder of files, takes uploads into it, and fetches any public
address that a request names in place of a file.
"""

import re

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPEN = re.compile(
    r"/(|config/?|theme\.css|favicon\.ico|(assets|static|svelte)/.+"
    r"|gradio_api/(info/?|app_id|run/predict|queue/join|queue/data|heartbeat/[\w-]+))"
)
# Gradio's templates are compiled in the browser, and its viewer makes blobs of textures.
_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'none'; frame-ancestors 'self'"
)


async def only_what_the_page_asks(request: Request) -> None:
    if not _OPEN.fullmatch(request.scope["path"]) or "deep_link" in request.query_params:
        raise HTTPException(404)
    if request.method == "POST":
        try:
            values = list((await request.json())["data"])
        except (ValueError, KeyError, TypeError) as error:
            raise HTTPException(400, "the request is not an event of the page") from error
        if any(isinstance(value, dict | list) for value in values):
            raise HTTPException(400, "the page's inputs are plain values, never files")


def with_content_policy(app: ASGIApp) -> ASGIApp:
    """Has the browser itself refuse any request from the page to another host."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        await app(scope, receive, marked)

    return guarded
