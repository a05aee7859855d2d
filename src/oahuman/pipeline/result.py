"""What one person and a group have in common: they can be saved and shown."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image

from oahuman import __version__
from oahuman.errors import InputError, OAHumanError
from oahuman.export import MODEL_SUFFIXES, Character, encoding, model_files, preview
from oahuman.files import write_together

GENERATOR = f"oahuman {__version__}"


class Result(ABC):
    @property
    @abstractmethod
    def characters(self) -> dict[str, Character]:
        """As they are saved, by the names that they have in the file."""

    @property
    @abstractmethod
    def report(self) -> dict[str, Any]:
        """What the .json holds; see docs/formats.md."""

    @abstractmethod
    def preview(self) -> Image.Image:
        """The photo with its people marked, then the front, side, back and normals."""

    def turntable(self, views: int) -> Iterator[Image.Image]:
        """RGBA pictures at even steps all round, the first from the front."""
        return preview.turntable(list(self.characters.values()), views)

    def save(self, path: str | PathLike[str]) -> Path:
        """The suffix picks a model (.glb, .obj, .ply), the report (.json) or the preview (.png)."""
        write_all(self.files(Path(path)))
        return Path(path)

    def files(self, path: Path, generator: str = GENERATOR) -> dict[Path, bytes]:
        """What `save` writes."""
        suffix = path.suffix.lower()
        if suffix in MODEL_SUFFIXES:
            return model_files(self.characters, path, generator)
        if suffix == ".json":
            return {path: encoding.json_text(self.report | {"generator": generator})}
        if suffix == ".png":
            return {path: encoding.png(self.preview(), generator)}
        raise InputError(f"cannot save {path}: the suffix must be .glb, .obj, .ply, .json or .png")


def write_all(files: Mapping[Path, bytes]) -> None:
    """All of them change, or none does."""
    try:
        write_together(files)
    except OSError as error:
        raise OAHumanError(f"cannot write {error.filename}: {error.strerror}") from error
