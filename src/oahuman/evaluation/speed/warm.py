"""Photos through models that are already loaded."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from oahuman.evaluation.speed import kernels, stock
from oahuman.evaluation.speed.rows import Row, in_turn, seconds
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

    def beside_stock(self, rows: list[Row], with_usual: bool) -> list[Row]:
        """`with_usual` puts the usual job first, timed in turn with stock perception."""
        perceive = partial(stock.perception(self.device), self.image)
        perceive()

        def baseline() -> Row:
            return Row("stock DETR + SAM 2.1 tiny", seconds(perceive))

        if with_usual:
            job = partial(self._to_glb, "Photo to GLB, warm", self.photo)
            usual, theirs = in_turn(3, job, baseline)
            rows = [replace(usual, most=0.8), *rows]
        else:
            (theirs,) = in_turn(3, baseline)
        return [row.beside(theirs) for row in rows]

    def large_photo_row(self) -> Row:
        large, small = in_turn(
            2,
            partial(self._to_glb, "A photo of 48 MP", self._resized(48)),
            partial(self._to_glb, "the same at 1 MP", self._resized(1)),
        )
        return replace(large.beside(small), most=1.4)

    def further_photo_row(self) -> Row:
        three, first = in_turn(
            3,
            partial(self._to_glb, "", self.photo, also=[ImageOps.mirror(self.image)] * 2),
            partial(self._to_glb, "the first", self.photo),
        )
        return Row("Each photo of --also", (three.value - first.value) / 2, most=0.6).beside(first)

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
            larger = self._to_glb(name, self.photo, **options)
            yield larger.beside(self._to_glb("the defaults", self.photo))
        largest = self.reconstructor(self.photo, faces=MOST_FACES, texture_size=4096)
        for suffix in (".glb", ".obj", ".ply", ".png"):
            path = self.folder / f"saved{suffix}"
            yield Row(
                f"Saving {suffix}, {MOST_FACES:,} faces and a texture of 4096",
                seconds(partial(largest.save, path)),
                baseline="the defaults",
                baseline_value=seconds(partial(self.human.save, path), 1, 1),
            )

    def _to_glb(self, name: str, photo: Path, **options: Any) -> Row:
        """From the photo's file to the model's."""
        self.human.save(path := self.folder / "human.glb")
        start = time.perf_counter()
        human = self.reconstructor(photo, **options)
        stages = human.seconds | {"saving": seconds(partial(human.save, path))}
        return Row(name, time.perf_counter() - start, stages=stages)

    def _resized(self, megapixels: int) -> Path:
        scale = math.sqrt(megapixels * 1e6 / math.prod(self.image.size))
        size = round(scale * self.image.width), round(scale * self.image.height)
        self.image.resize(size).save(path := self.folder / f"{megapixels}.jpg", quality=92)
        return path
