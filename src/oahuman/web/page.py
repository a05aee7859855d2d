"""The page's layout, and which gesture leads to which action."""

from pathlib import Path
from typing import Any

import gradio as gr

from oahuman.photo import SUFFIXES
from oahuman.web import markup
from oahuman.web.actions import ADD, CHOOSE, REMOVE, Actions

ASSETS = Path(__file__).with_name("assets")
THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="slate",
    radius_size="lg",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
)
COLOURS, OBSERVED = "Finished model", "Observed and completed"

# In the browser, since Gradio would copy a model that Python gave it into its shared folder.
_SHOW_MODEL = f"""(address, look) => {{
    const path = look === "{OBSERVED}" ? address.replace(/glb$/, "observed.glb") : address;
    return address ? {{ path, url: new URL(path, document.baseURI).href }} : null;
}}"""


def build_page(actions: Actions) -> gr.Blocks:
    with gr.Blocks(title="oahuman", analytics_enabled=False, fill_width=True) as page:
        _html(markup.HEADER)
        with gr.Row(elem_id="halves"):
            with gr.Column(min_width=340):
                picture = _html(
                    markup.DROP_HERE,
                    elem_id="picture",
                    html_template=f'<input type="file" accept="{",".join(sorted(SUFFIXES))}" '
                    'hidden><div class="shown">${value}</div>',
                    js_on_load=(ASSETS / "picture.js").read_text("utf-8"),
                )
                trouble = _html("", elem_id="trouble")
                with gr.Row(elem_id="tools"):
                    tool = _switch([CHOOSE, ADD, REMOVE], "A click", container=False, scale=1)
                    undo = gr.Button("Undo", interactive=False, size="md", scale=0, min_width=80)
                with gr.Row(elem_id="options"):
                    options = [
                        _switch([("Photo", "photo"), ("T-pose", "rest")], "Pose"),
                        _switch([("Even", "even"), ("Photo", "photo")], "Lighting"),
                        _switch([("Fast", "fast"), ("High", "high")], "Quality"),
                        gr.Textbox(label="Height (m)", placeholder="estimate", min_width=110),
                    ]
                start = gr.Button("Make the 3D model", variant="primary", interactive=False)
            with gr.Column(min_width=340, elem_id="outcome"):
                viewer = gr.Model3D(
                    show_label=False,
                    interactive=False,
                    clear_color=(0, 0, 0, 0),
                    camera_position=(90, 85, None),
                    elem_id="viewer",
                )
                look = _switch([COLOURS, OBSERVED], "Show", container=False, elem_id="look")
                result = _html("", elem_id="result")
                address = gr.Textbox("", visible="hidden")
        _html(markup.FOOTER)

        shown = [picture, trouble, undo, start]
        # Not queued: Gradio's client can miss the answer to an event sent just as another ends.
        direct: dict[str, Any] = {"queue": False, "trigger_mode": "multiple"}
        direct |= {"show_progress": "minimal", "show_progress_on": picture}
        dropped = picture.upload(
            actions.show_photo, None, [*shown, result, address, tool], **direct
        )
        dropped.then(actions.find_people, None, shown, **direct)
        picture.pick(actions.click, tool, shown, **direct)
        undo.click(actions.undo, None, shown, **direct)
        start.click(
            actions.reconstruct,
            options,
            [result, address],
            concurrency_limit=1,
            show_progress_on=viewer,
        )
        gr.on([address.change, look.change], None, [address, look], viewer, js=_SHOW_MODEL)
        page.unload(actions.leave)
    return page.queue(api_open=False)


def _html(value: str, js_on_load: str | None = None, **settings: Any) -> gr.HTML:
    return gr.HTML(value, js_on_load=js_on_load, apply_default_css=False, **settings)


def _switch(choices: list[Any], label: str, **settings: Any) -> gr.Radio:
    """It starts at the first choice, which is a label or a label and a value."""
    first = choices[0] if isinstance(choices[0], str) else choices[0][1]
    return gr.Radio(
        choices, value=first, label=label, elem_classes="switch", min_width=140, **settings
    )
