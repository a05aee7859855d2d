"""The page's frame and its viewer. `view` draws the rest, and the scripts in assets/ fetch it."""

from pathlib import Path
from typing import Any

import gradio as gr

from oahuman.photo import SUFFIXES
from oahuman.web.view import View
from oahuman.web.visits import Limits

ASSETS = Path(__file__).with_name("assets")
THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="slate",
    radius_size="lg",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
)
_ACCEPTED = ",".join(sorted(SUFFIXES))
_HEADER = f"""<header><h1>oahuman</h1><p>One photo of a partly hidden person in;
a complete, clothed, textured, rigged 3D human out.</p></header>
<input id="browse" type="file" accept="{_ACCEPTED}" hidden>
<input id="add" type="file" accept="{_ACCEPTED}" multiple hidden>
<p id="notice" role="status"></p><b id="dragged" class="box" hidden></b>"""
_FOOTER = f"""<p class="small-print">Made for photos of adults who agree to it. What the photo does
not show is a guess. The server forgets the photo and the model {Limits.closed_seconds:g} seconds
after this page closes, or {Limits.silent_seconds / 60:g} minutes after losing touch with it.</p>"""


def build_page(blank: View) -> gr.Blocks:
    """Gradio is given no function to call: it would keep a second state, tied to one connection."""
    with gr.Blocks(title="oahuman", analytics_enabled=False, fill_width=True) as page:
        _html(_HEADER)
        with _html(
            html_template="${left}@children${right}",
            js_on_load=f"{_module('page')}.then((page) => page.start(element, props, trigger))",
            elem_id="halves",
            left=blank["left"],
            right=blank["right"],
        ) as halves:
            viewer = gr.Model3D(
                show_label=False, interactive=False, clear_color=(0, 0, 0, 0), elem_id="viewer"
            )
        _html(_FOOTER)
        update = f"async (viewer) => (await {_module('viewer')}).update(viewer)"
        event = halves.select(None, viewer, viewer, js=update, trigger_mode="multiple")
        # Gives the script the live camera. Gradio sets this only from a Python function's types.
        page.fns[event["id"]].component_prop_inputs = [0]
    return page


def _module(name: str) -> str:
    return f'import(new URL("page/{name}.js", document.baseURI))'


def _html(value: str = "", js_on_load: str | None = None, **settings: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=js_on_load, apply_default_css=False, **settings)
