"""The page, its files and its guard as one application on a socket."""

import ipaddress
import os
import socket
from typing import TYPE_CHECKING

import gradio as gr
import uvicorn
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from oahuman.errors import OAHumanError
from oahuman.web import guard
from oahuman.web.page import ASSETS, THEME, build_page
from oahuman.web.routes import visit_routes
from oahuman.web.view import view_of
from oahuman.web.visit import Visit
from oahuman.web.visits import Limits, Visits
from oahuman.web.workers import Workers

if TYPE_CHECKING:
    from oahuman.pipeline.reconstructor import Reconstructor


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(socket.getaddrinfo(host, port, family)[0][4], family=family)
    except OSError as error:
        cause = (
            "no such host" if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise OAHumanError(f"cannot listen on {host}, port {port}: {cause}") from error


class PageServer(uvicorn.Server):
    def __init__(self, reconstructor: "Reconstructor", listener: socket.socket) -> None:
        self.listener, self.visits = listener, Visits(Limits())
        host, port = listener.getsockname()[:2]
        self.is_private = ipaddress.ip_address(host).is_loopback
        host = f"[{host}]" if ":" in host else host
        self.url = f"http://{host}:{port}/"

        app, workers = FastAPI(openapi_url=None), Workers(reconstructor)
        app.include_router(visit_routes(self.visits, workers))
        app.mount("/page", StaticFiles(directory=ASSETS))
        if self.is_private:  # or a site could point a name of its own at this machine
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host])
        page = build_page(view_of(Visit(workers)))
        page._queue.sleep_when_free = 0.05  # or it looks for work a thousand times a second
        gr.mount_gradio_app(
            app,
            page,
            "/",
            theme=THEME,
            css_paths=ASSETS / "page.css",
            favicon_path=str(ASSETS / "icon.svg"),
            footer_links=[],
            app_kwargs={"dependencies": [Depends(guard.only_what_the_page_asks)]},
            show_error=False,
            run_history=False,
            ssr_mode=False,
            enable_monitoring=False,
            mcp_server=False,
            pwa=False,
        )
        super().__init__(uvicorn.Config(guard.with_policies(app), log_level="warning"))

    def run_until_stopped(self) -> None:
        self.run([self.listener])

    async def on_tick(self, counter: int) -> bool:
        self.visits.tidy()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.visits.clear()  # stops their work, which the process would wait for
        await super().shutdown(sockets)
