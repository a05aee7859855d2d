"""The files that a person reads: the figures, their tables, the curves and the worst cases."""

import io
import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from oahuman.evaluation.entries import OURS, Shelf
from oahuman.evaluation.groups import ALL, hidden_row
from oahuman.evaluation.sections.ablations import BODY_ERRORS, error_row
from oahuman.evaluation.sections.baselines import INFLATED
from oahuman.evaluation.strips import SIDE
from oahuman.evaluation.tables import markdown
from oahuman.export import encoding
from oahuman.files import write_atomically
from oahuman.pipeline.result import GENERATOR

FORMAT_VERSION = 1
FIGURES, TABLES = "figures.json", "figures.md"

_CURVED = ("photo", "geometry", "meshes")
_CAPTION, _ACROSS = 22, 2
_STRIP_WIDTH = 5 * SIDE

Sections = dict[str, dict[str, Any]]
Curves = dict[str, dict[int, float]]
"""Chamfer against something, by method."""


def publish(output: Path, document: dict[str, Any]) -> dict[str, Any]:
    sections: Sections = document["sections"]
    document = {"format_version": FORMAT_VERSION, "generator": GENERATOR, **document}
    files = {
        "occlusion.png": _plot(_by_hidden_share(sections), "Hidden (%)"),
        "body_error.png": _plot(_by_body_error(sections), "The body's error (cm)"),
        "worst.png": _worst_cases(output, sections),
        TABLES: markdown(document).encode(),
        FIGURES: encoding.json_text(document),
    }
    for name, contents in files.items():
        if contents:
            write_atomically(output / name, contents)
    return document


def _by_hidden_share(sections: Sections) -> dict[str, Curves]:
    panels: dict[str, Curves] = {}
    for section in (sections[name] for name in _CURVED if name in sections):
        curves = panels.setdefault(section["title"], {})
        for percent in range(100):
            for method, row in section["groups"].get(hidden_row(percent), {}).items():
                curves.setdefault(method, {})[percent] = row["chamfer"]
    return panels


def _by_body_error(sections: Sections) -> dict[str, Curves]:
    if "body-error" not in sections:
        return {}
    rows = sections["body-error"]["groups"][ALL]
    return {
        "A wrong body": {
            method: {error: rows[error_row(method, error)]["chamfer"] for error in BODY_ERRORS}
            for method in (OURS, INFLATED)
        }
    }


def _plot(panels: dict[str, Curves], across: str) -> bytes | None:
    if not panels:
        return None
    figure = Figure(figsize=(4.6 * len(panels), 3.6), dpi=130, layout="constrained")
    for index, (title, curves) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), index)
        for method, curve in curves.items():
            axes.plot(list(curve), list(curve.values()), marker="o", label=method)
        top = 1.1 * max(max(curve.values()) for curve in curves.values()) + 0.01
        axes.set(title=title, xlabel=across, ylabel="Chamfer (cm)", ylim=(0, top))
        axes.grid(alpha=0.3)
        axes.legend()
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": GENERATOR})
    return file.getvalue()


def _worst_cases(output: Path, sections: Sections) -> bytes | None:
    """A block for each section. After the photo, the truth is left of each result."""
    columns = [
        [(section["title"], view, Shelf(output, name).strip(view["view"])) for view in worst]
        for name, section in sections.items()
        if (worst := section["worst"]) and Shelf(output, name).strip(worst[0]["view"]).exists()
    ]
    if not columns:
        return None
    width, height = _STRIP_WIDTH + _CAPTION, SIDE + _CAPTION
    block = height * max(map(len, columns)) + _CAPTION
    size = width * min(len(columns), _ACROSS), block * math.ceil(len(columns) / _ACROSS)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, column in enumerate(columns):
        for down, (title, view, path) in enumerate(column):
            caption = ", ".join([title, *(f"{key} {value}" for key, value in view.items())])
            x, y = index % _ACROSS * width, index // _ACROSS * block + down * height
            pen.text((x + 2, y + 3), caption, "black", font)
            with Image.open(path) as picture:
                sheet.paste(picture, (x, y + _CAPTION))
    return encoding.png(sheet, GENERATOR)
