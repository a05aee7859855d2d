"""What a run shows of itself: figures over time, their curves, and sample pictures."""

import io
import json
from collections import defaultdict
from pathlib import Path

import torch
from jaxtyping import Float
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from oahuman.files import write_atomically

History = list[dict[str, float]]


def write_history(history: History, folder: Path, stage: str) -> None:
    write_atomically(folder / f"{stage}-history.json", json.dumps(history, indent=1).encode())
    curves = defaultdict(list)
    for entry in history:
        for name, value in entry.items():
            if "/" in name:
                curves[name].append((entry["step"], value))
    rows = -(-len(curves) // 4)
    figure = Figure(figsize=(14, 2.4 * rows))
    figure.subplots_adjust(0.05, 0.06, 0.98, 0.94, hspace=0.5)
    for place, (name, points) in enumerate(curves.items(), start=1):
        figure.add_subplot(rows, 4, place, title=name).plot(*zip(*points, strict=True))
    contents = io.BytesIO()
    figure.savefig(contents, format="png")
    write_atomically(folder / f"{stage}-curves.png", contents.getvalue())


def write_pictures(pictures: Float[Tensor, "batch 3 h w"], folder: Path, stage: str) -> None:
    sheet = (255 * torch.cat(list(pictures.float().clamp(0, 1)), dim=1)).byte()
    contents = io.BytesIO()
    Image.fromarray(sheet.permute(1, 2, 0).cpu().numpy()).save(contents, "JPEG", quality=90)
    write_atomically(folder / f"{stage}-samples.jpg", contents.getvalue())
