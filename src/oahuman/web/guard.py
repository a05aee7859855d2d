"""Closes all of Gradio that the page does not use.

Left open, it serves its shared folder of files, takes uploads into it, and fetches any public
address that a request names in place of a file.
"""

import re

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPEN = re.compile(
    r"/(|config/?|theme\.css|favicon\.ico|(assets|static|svelte)/.+|gradio_api/info/?)"
)
# Gradio's templates are compiled in the browser, and its viewer makes blobs of textures.
_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'none'; frame-ancestors 'self'"
)
_NEVER_STORED = ("/visits", "/page/")
"""Visits are private, and the page's scripts change with the server."""


async def only_what_the_page_asks(request: Request) -> None:
    if not _OPEN.fullmatch(request.scope["path"]) or "deep_link" in request.query_params:
        raise HTTPException(404)


def with_policies(app: ASGIApp) -> ASGIApp:
    """Has the browser itself refuse any request from the page to another host, and keep no
    copy of a visit.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _POLICY
                headers["X-Content-Type-CheckedOptions"] = "nosniff"
                if scope["path"].startswith(_NEVER_STORED):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        await app(scope, receive, marked)

    return guarded
