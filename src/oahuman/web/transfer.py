"""Photos in and files out.

Gradio's own routes for this keep every file in one folder that all visitors and all Gradio apps
share. Here an upload is on disk only while it is read, and results are encoded when asked for.
"""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from urllib.parse import quote

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from PIL import Image
from starlette.requests import ClientDisconnect

from oahuman.errors import InputError
from oahuman.human import Human
from oahuman.photo import Photo, read_photo
from oahuman.web.visit import Visit, Visits

MAX_UPLOAD_BYTES = 400 * 10**6
SHOWN_SIZE = 1400
"""The photo's long side on the page."""


def _file(human: Human, path: Path) -> bytes:
    return human.files(path)[path]


def _zipped_obj(human: Human, path: Path) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        # A plain name, since many readers of OBJ take a space to end the name of its materials.
        for member, contents in human.files(Path("human.obj")).items():
            archive.writestr(member.name, contents)
    return packed.getvalue()


ENCODERS: dict[str, Callable[[Human, Path], bytes]] = {
    "glb": _file,
    "obj.zip": _zipped_obj,
    "ply": _file,
    "json": _file,
    "png": _file,
    "observed.glb": lambda human, path: _file(human.tinted(), path),
}
"""By the ending of the file's name."""


def photo_address(visit: Visit) -> str:
    return f"visits/{visit.token}/photo.jpg"


def result_address(visit: Visit, ending: str) -> str:
    return f"visits/{visit.token}/{visit.result_number}/human.{ending}"


def routes(visits: Visits) -> APIRouter:
    router = APIRouter()
    one_at_a_time = CapacityLimiter(1)  # decoding a large photo takes gigabytes

    @router.put("/visits")  # not POST, which another site's page could send without asking
    async def upload(request: Request, name: str) -> dict[str, str]:
        name = "".join(filter(str.isprintable, PureWindowsPath(name).name))[-200:] or "photo"
        try:
            with TemporaryDirectory(prefix="oahuman-") as folder:
                await _receive(request, path := Path(folder, "upload"), name)
                photo = await to_thread.run_sync(_read, path, name, limiter=one_at_a_time)
        except InputError as error:
            return {"error": str(error)}
        except OSError as error:
            return {"error": f"the server cannot take {name}: {error.strerror}"}
        visits.add(visit := Visit(name, photo))
        return {"token": visit.token}

    @router.get("/visits/{token}/photo.jpg")
    def photo(token: str) -> Response:
        if (visit := visits.with_token(token)) is None:
            raise HTTPException(404)
        shown = Image.fromarray(visit.photo.thumbnail(SHOWN_SIZE))
        shown.save(encoded := io.BytesIO(), "JPEG", quality=90)
        return Response(encoded.getvalue(), media_type="image/jpeg", headers=_headers("inline"))

    @router.get("/visits/{token}/{number}/human.{ending}")
    def result(token: str, number: int, ending: str) -> Response:
        visit = visits.with_token(token)
        if not (visit and visit.human and number == visit.result_number and ending in ENCODERS):
            raise HTTPException(404)
        name = f"{Path(visit.name).stem}.{ending}"
        return Response(
            ENCODERS[ending](visit.human, Path(name)),
            media_type="application/octet-stream",
            headers=_headers(f"attachment; filename*=UTF-8''{quote(name)}"),
        )

    return router


def _headers(disposition: str) -> dict[str, str]:
    return {"Content-Disposition": disposition, "Cache-Control": "no-store"}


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
