"""Photos through models that are already loaded."""

import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from oahuman.evaluation.speed import kernels, stock
from oahuman.evaluation.speed.rows import Row, seconds
from oahuman.photo import read_photo
from oahuman.pipeline.human import Human
from oahuman.pipeline.loading import Weights
from oahuman.pipeline.reconstructor import Reconstructor
from oahuman.surface import MOST_FACES, SurfaceSettings, build_mesh

ENCODED_FACES = 27_000
LARGER: dict[str, dict[str, Any]] = {
    f"{MOST_FACES:,} faces": {"faces": MOST_FACES},
    "A texture of 4096": {"texture_size": 4096},
    "Quality high": {"quality": "high"},
}


@dataclass
class Warm:
    photo: Path
    folder: Path
    """For files that nobody keeps."""
    weights: Weights
    device: str

    @cached_property
    def reconstructor(self) -> Reconstructor:
        return Reconstructor.from_pretrained(self.weights, self.device)

    @cached_property
    def human(self) -> Human:
        """The first, which is not timed."""
        return self.reconstructor(self.photo)

    @cached_property
    def image(self) -> Image.Image:
        return Image.fromarray(read_photo(self.photo).pixels)

    @cached_property
    def usual(self) -> Row:
        return self._to_glb("Photo to GLB, warm", self.photo, 3)

    @cached_property
    def stock_seconds(self) -> float:
        return seconds(partial(stock.perception(self.device), self.image), 3, 1)

    def beside_stock(self, row: Row, most: float) -> Row:
        name = "stock DETR + SAM 2.1 tiny"
        return replace(row, baseline=name, baseline_value=self.stock_seconds, most=most)

    def large_photo_row(self) -> Row:
        small, large = (self._to_glb(f"A photo of {n} MP", self._resized(n), 2) for n in (1, 48))
        return replace(large, baseline="the same at 1 MP", baseline_value=small.value, most=1.4)

    def further_photo_row(self) -> Row:
        both = self._to_glb("", self.photo, 2, also=[ImageOps.mirror(self.image)] * 2)
        each = (both.value - self.usual.value) / 2
        return Row(
            "Each photo of --also",
            each,
            baseline="the first",
            baseline_value=self.usual.value,
            most=0.6,
        )

    def kernel_rows(self) -> Iterator[Row]:
        stages = self.human.stages
        field = self.reconstructor.shape_predictor(stages.sighting.crop.pixels, stages.fitted)
        settings = SurfaceSettings(faces=ENCODED_FACES)
        yield from kernels.field_rows(
            *build_mesh(field, stages.fitted.body, stages.fitted.outfit, settings)
        )
        yield kernels.extraction_row(field, stages.fitted)
        yield kernels.atlas_row(field, stages.fitted)

    def size_rows(self) -> Iterator[Row]:
        for name, options in LARGER.items():
            row = self._to_glb(name, self.photo, 1, **options)
            yield replace(row, baseline="the defaults", baseline_value=self.usual.value)
        largest = self.reconstructor(self.photo, faces=MOST_FACES, texture_size=4096)
        for suffix in (".glb", ".obj", ".ply", ".png"):
            path = self.folder / f"saved{suffix}"
            yield Row(
                f"Saving {suffix}, {MOST_FACES:,} faces and a texture of 4096",
                seconds(partial(largest.save, path)),
                baseline="the defaults",
                baseline_value=seconds(partial(self.human.save, path), 1, 1),
            )

    def _to_glb(self, name: str, photo: Path, repeats: int, **options: Any) -> Row:
        """From the photo's file to the model's; the median of the runs."""
        self.human.save(path := self.folder / "human.glb")
        totals, runs = [], []
        for _ in range(repeats):
            start = time.perf_counter()
            human = self.reconstructor(photo, **options)
            runs.append(human.seconds | {"saving": seconds(partial(human.save, path))})
            totals.append(time.perf_counter() - start)
        stages = {stage: statistics.median(run[stage] for run in runs) for stage in runs[0]}
        return Row(name, statistics.median(totals), stages=stages)

    def _resized(self, megapixels: int) -> Path:
        scale = math.sqrt(megapixels * 1e6 / math.prod(self.image.size))
        size = round(scale * self.image.width), round(scale * self.image.height)
        self.image.resize(size).save(path := self.folder / f"{megapixels}.jpg", quality=92)
        return path
