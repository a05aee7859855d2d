"""Photos in and files out.

Gradio's own routes for this keep every file in one folder that all visitors and all Gradio apps
share. Here an upload is on disk only while it is read, and results are encoded when asked for.
"""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from anyio import CapacityLimiter, to_thread
from fastapi import Request
from PIL import Image
from starlette.requests import ClientDisconnect

from oahuman.errors import InputError
from oahuman.photo import Photo, read_photo
from oahuman.pipeline.human import Human

MAX_UPLOAD_BYTES = 400 * 10**6
SHOWN_SIZE = 1400
"""The photo's long side on the page."""


def _file(human: Human, stem: str, ending: str) -> bytes:
    path = Path(f"{stem}.{ending}")
    return human.files(path)[path]


def _zipped_obj(human: Human, stem: str, ending: str) -> bytes:
    # Readers of OBJ take a space or a # to end a file's name, and a dash to begin an option.
    plain = re.sub(r"[^\w.-]+|^[.-]", "_", stem)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, contents in human.files(Path(f"{plain}.obj")).items():
            archive.writestr(member.name, contents)
    return packed.getvalue()


ENCODERS: dict[str, Callable[[Human, str, str], bytes]] = {
    "glb": _file,
    "obj.zip": _zipped_obj,
    "ply": _file,
    "json": _file,
    "png": _file,
    "observed.glb": lambda human, stem, ending: _file(human.tinted(), stem, ending),
}
"""By the ending of the file's name."""


def shown_photo(photo: Photo) -> bytes:
    """A JPEG with no EXIF."""
    Image.fromarray(photo.thumbnail(SHOWN_SIZE)).save(encoded := io.BytesIO(), "JPEG", quality=90)
    return encoded.getvalue()


async def receive_photo(request: Request, name: str, decoders: CapacityLimiter) -> Photo:
    """The photo in a request's body, or an `InputError` that calls it `name`."""
    try:
        with TemporaryDirectory(prefix="oahuman-") as folder:
            await _receive(request, path := Path(folder, "upload"), name)
            return await to_thread.run_sync(_read, path, name, limiter=decoders)
    except OSError as error:
        raise InputError(f"the server cannot take {name}: {error.strerror}") from error


async def _receive(request: Request, path: Path, name: str) -> None:
    with path.open("wb") as file:
        try:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > MAX_UPLOAD_BYTES:
                    limit = f"{MAX_UPLOAD_BYTES / 10**6:g} MB"
                    raise InputError(f"{name} is larger than the limit of {limit}")
                file.write(chunk)
        except ClientDisconnect as error:
            raise InputError(f"the upload of {name} broke off") from error


def _read(path: Path, name: str) -> Photo:
    try:
        return read_photo(path)
    except InputError as error:
        raise InputError(str(error).replace(str(path), name)) from error
