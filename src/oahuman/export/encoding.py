"""Pictures and JSON as bytes. Each carries the `generator` line near its start, and no EXIF."""

import io
import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from oahuman.records import Textures

_LARGE = 4096
"""Larger maps are encoded one at a time, as Pillow copies each."""


def png(picture: Image.Image, generator: str) -> bytes:
    notes, file = PngInfo(), io.BytesIO()
    notes.add_text("Software", generator)
    picture.save(file, "PNG", pnginfo=notes, compress_level=2)
    return file.getvalue()


def jpeg(picture: Image.Image, generator: str) -> bytes:
    """With colour at full resolution, as a normal map needs. PNG takes 14 times as long."""
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=95, subsampling=0, comment=generator)
    return file.getvalue()


def texture_pairs(textures: Sequence[Textures], generator: str) -> list[tuple[bytes, bytes]]:
    """Each one's colour map and normal map."""
    maps = [picture for one in textures for picture in (one.colour, one.normal)]
    with ThreadPoolExecutor(1 if any(len(it) > _LARGE for it in maps) else 2) as pool:
        files = list(pool.map(lambda pixels: jpeg(Image.fromarray(pixels), generator), maps))
    return list(zip(files[::2], files[1::2], strict=True))


def json_text(document: dict[str, Any]) -> bytes:
    """Indented, with each row of numbers on one line."""
    text = json.dumps(document, indent=2, allow_nan=False)
    rows = re.sub(r"\[\n[-+\d.e,\s]+\]", lambda row: json.dumps(json.loads(row[0])), text)
    return f"{rows}\n".encode()
