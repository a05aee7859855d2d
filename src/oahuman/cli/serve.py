"""`oahuman serve`."""

from contextlib import suppress
from typing import Annotated

import typer

import oahuman
from oahuman.cli import console


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 opens the page to other machines.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 7860,
    device: console.Device = None,
    weights: console.Weights = None,
) -> None:
    """Serve a web page: drop a photo, click a person, turn the model around, download it."""
    with console.one_line_errors():
        console.require_extra("web", "gradio")
        from oahuman.pipeline.loading import here_to_stay
        from oahuman.web.server import PageServer, listen

        with listen(host, port) as listener:
            console.say("Loading the models...")
            with here_to_stay():
                reconstructor = oahuman.Reconstructor.from_pretrained(weights, device)
            server = PageServer(reconstructor, listener)
            if not server.is_private:
                console.warn("the page has no login: anybody who can reach this address can use it")
            console.say(f"The page is at {server.url} (Ctrl+C stops it)")
            with suppress(KeyboardInterrupt):
                server.run_until_stopped()
