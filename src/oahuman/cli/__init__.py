"""The command line. Each command imports what is slow to import only when it runs."""

from typing import Annotated

import typer

from oahuman import __version__
from oahuman.cli import console
from oahuman.cli.animate import animate
from oahuman.cli.benchmark import benchmark
from oahuman.cli.evaluate import evaluate
from oahuman.cli.fbx import fbx
from oahuman.cli.fetch import fetch
from oahuman.cli.pack import pack
from oahuman.cli.prepare import prepare
from oahuman.cli.reconstruct import reconstruct
from oahuman.cli.serve import serve
from oahuman.cli.train import train

app = typer.Typer(
    help="A complete, clothed, textured, rigged 3D human from a photo of a partly hidden one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        console.say(f"oahuman {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(reconstruct)
app.command()(animate)
app.command()(serve)
app.command()(fbx)
app.command()(fetch)
app.command()(prepare)
app.command()(pack)
app.command()(train)
app.command()(evaluate)
app.command()(benchmark)
