"""The requests that the page makes. Those about a visit are answered with its whole view."""

from pathlib import Path, PureWindowsPath
from typing import Annotated
from urllib.parse import quote

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, HTTPException, Request, Response

from oahuman.errors import InputError
from oahuman.web import transfer
from oahuman.web.gestures import Gesture
from oahuman.web.view import View, view_of
from oahuman.web.visit import Visit
from oahuman.web.visits import Visits
from oahuman.web.workers import Workers

FORGOTTEN = "the server no longer holds your photo or its model; drop the photo here again"


def visit_routes(visits: Visits, workers: Workers) -> APIRouter:
    """Every route is `async`, since only the event loop may touch a visit."""
    router = APIRouter(prefix="/visits")
    one_at_a_time = CapacityLimiter(1)  # decoding a large photo takes gigabytes

    def find(token: str, used: bool = False) -> Visit:
        if (visit := visits.find(token, used)) is None:
            raise HTTPException(404, view_of(Visit(workers, "", problems={"file": FORGOTTEN})))
        return visit

    @router.put("")  # not POST, which another site's page could send without asking
    async def begin() -> View:
        visits.add(visit := Visit(workers))
        return view_of(visit)

    @router.get("/{token}")
    async def watch(token: str) -> View:
        return view_of(find(token))

    @router.post("/{token}/closed")
    async def closed(token: str) -> None:
        visits.set_closed(token, True)

    @router.post("/{token}/reopened")
    async def reopened(token: str) -> View:
        visits.set_closed(token, False)
        return view_of(find(token))

    @router.put("/{token}/gestures/{number}")
    async def act(
        token: str, number: int, gesture: Annotated[Gesture, Body(discriminator="kind")]
    ) -> View:
        visit = find(token, used=True)
        if number >= visit.gestures:
            visit.gestures = number + 1
            gesture.apply(visit)
        return view_of(visit)

    @router.put("/{token}/photo")
    async def upload(token: str, name: str, request: Request, also: bool = False) -> View:
        """With `also` it is added to the first photo. A refused file leaves all as it was."""
        find(token, used=True)
        name = "".join(filter(str.isprintable, PureWindowsPath(name).name))[-200:] or "photo"
        try:
            photo = await transfer.receive_photo(request, name, one_at_a_time)
            visit = find(token)  # found anew: the page may have closed meanwhile
            visit.add(name, photo, visits.limits.pixels) if also else visit.show(name, photo)
        except InputError as error:
            find(token).problems["file"] = str(error)
        return view_of(find(token))

    @router.get("/{token}/{key}/photo.jpg")
    async def photo(token: str, key: str) -> Response:
        if (picture := find(token).picture) is None or key not in picture.photos:
            raise HTTPException(404)
        contents = await to_thread.run_sync(transfer.shown_photo, picture.photos[key])
        return Response(contents, media_type="image/jpeg")

    @router.get("/{token}/{key}/human.{ending}")
    async def result(token: str, key: str, ending: str) -> Response:
        picture, encode = find(token, used=True).picture, transfer.ENCODERS.get(ending)
        if not (picture and picture.made and key == picture.made.key and encode):
            raise HTTPException(404)
        stem = Path(picture.name).stem
        contents = await to_thread.run_sync(encode, picture.made.human, stem, ending)
        name = quote(f"{stem}.{ending}")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Response(contents, media_type="application/octet-stream", headers=headers)

    return router
