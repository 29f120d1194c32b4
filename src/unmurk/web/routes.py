"""The HTTP interface: `/api/enhance` for other programs, and the rest for the page."""

import asyncio
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from unmurk.adjustments import Adjustments
from unmurk.atomic import known_as
from unmurk.batch.listing import SUFFIXES
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.errors import UnmurkError
from unmurk.media.photo import Photo
from unmurk.methods.catalogue import CATALOGUE, DEFAULT_METHOD
from unmurk.web import uploads
from unmurk.web.pictures import Picture, for_browser
from unmurk.web.queries import MAX_SIDE, Choices, Enhancing, Exporting, Named, Place, Previewing, Sized, Viewing
from unmurk.web.workspace import Workspace

_SLOWEST = {"ccl-net"}
"""Side by side starts these only when asked."""

router = APIRouter(prefix="/api")


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Space = Annotated[Workspace, Depends(_workspace)]


class _Download(FileResponse):
    chunk_size = uploads.CHUNK_BYTES


@router.post("/enhance")
async def enhance(request: Request, query: Annotated[Enhancing, Query()], space: Space) -> Response:
    treatment, output = space.treatment(query), query.output
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file's bytes as the body, not as a form")
    upload = await uploads.receive(request.stream(), query.name, space.folder)
    key, work = space.export([(upload, treatment)], output)
    hang_up: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    await asyncio.wait([asyncio.wrap_future(work), hang_up], return_when=asyncio.FIRST_COMPLETED)
    hang_up.cancel()
    work.add_done_callback(lambda _: upload.path.unlink())
    export = space.exports.pop(key)
    if export.result is None:
        export.discard()
        raise UnmurkError(export.failures[0] if export.failures else "cancelled")
    response = _Download(export.result, filename=export.name, background=BackgroundTask(export.discard))
    for note in export.notes:
        response.headers.append("Unmurk-Note", ascii(note.removeprefix(f"{upload.name}: "))[1:-1])
    return response


@router.get("/about")
async def about() -> dict[str, Any]:
    methods = [
        {"name": name, "summary": entry.summary, "slow": name in _SLOWEST}
        for name, entry in CATALOGUE.items()
        if name != "none"
    ]
    controls = [{"name": each.name, "neutral": each.default, **each.metadata} for each in fields(Adjustments)]
    limits = {"maxBytes": uploads.MAX_BYTES, "maxSide": MAX_SIDE, "suffixes": sorted(SUFFIXES)}
    return {"methods": methods, "defaultMethod": DEFAULT_METHOD, "controls": controls, **limits}


@router.post("/files")
async def add_file(request: Request, query: Annotated[Named, Query()], space: Space) -> dict[str, str]:
    upload = await uploads.receive(request.stream(), query.name, space.folder)
    return {"key": space.uploads.add(upload), "name": upload.name}


@router.get("/files/{key}")
def describe_file(key: str, space: Space) -> dict[str, float]:
    return space.previews.pictures.describe(space.uploads[key])


@router.delete("/files/{key}", status_code=204)
def remove_file(key: str, space: Space) -> None:
    space.uploads[key].path.unlink()
    del space.uploads[key]


def _shown(photo: Photo, space: Workspace, headers: dict[str, str] | None = None) -> Response:
    content, media_type = for_browser(photo, space.folder)
    return Response(content, headers=headers, media_type=media_type)


@router.get("/files/{key}/original")
def original(key: str, query: Annotated[Sized, Query()], space: Space) -> Response:
    return _shown(space.previews.pictures.reduced(Picture(space.uploads[key], query.seconds), query.side), space)


@router.get("/files/{key}/preview")
def preview(key: str, query: Annotated[Previewing, Query()], space: Space) -> Response:
    picture, treatment = Picture(space.uploads[key], query.seconds), space.treatment(query)
    held_back = space.previews.analysis(picture, treatment).is_held_back(treatment.adjustments)
    return _shown(
        space.previews.render(picture, treatment, query.side), space, {"Unmurk-Held-Back": str(int(held_back))}
    )


@router.get("/files/{key}/thumbnail")
def thumbnail(key: str, query: Annotated[Choices, Query()], space: Space) -> Response:
    return _shown(space.previews.thumbnail(Picture(space.uploads[key]), space.treatment(query)), space)


@router.get("/files/{key}/colour")
def colour(key: str, query: Annotated[Place, Query()], space: Space) -> list[int]:
    return space.previews.pictures.colour(Picture(space.uploads[key], query.seconds), query.x, query.y)


@router.post("/files/{key}/look")
def lock_look(key: str, query: Annotated[Viewing, Query()], space: Space) -> dict[str, str]:
    correction = space.previews.look(Picture(space.uploads[key], query.seconds), space.treatment(query))
    return {"key": space.looks.add(correction)}


@router.post("/looks")
async def add_look(request: Request, query: Annotated[Named, Query()], space: Space) -> dict[str, str]:
    name = Path(uploads.safe_name(query.name))
    path = space.folder / (uploads.new_key() + (".cube" if name.suffix.lower() == ".cube" else ".json"))
    await uploads.store(request.stream(), path)
    try:
        with known_as(path, name):
            return {"key": space.looks.add(await asyncio.to_thread(Correction.load, path))}
    finally:
        path.unlink()


@router.get("/look.{kind}")
def save_look(kind: Literal["json", "cube"], query: Annotated[Choices, Query()], space: Space) -> Response:
    path = space.folder / f"{uploads.new_key()}.{kind}"
    adjust(space.looks[query.look or ""], query.adjustments).save(path)
    return _Download(path, filename=f"look.{kind}", background=BackgroundTask(path.unlink))


@router.post("/exports")
async def start_export(request: Exporting, space: Space) -> dict[str, str]:
    files = [(space.uploads[key], space.treatment(choices)) for key, choices in request.files.items()]
    return {"key": space.export(files, request.output)[0]}


@router.get("/exports/{key}")
async def describe_export(key: str, space: Space) -> dict[str, Any]:
    export = space.exports[key]
    state = {name: getattr(export, name) for name in ("finished", "done", "notes", "failures", "name")}
    return {**state, "ready": export.result is not None}


@router.get("/exports/{key}/file")
async def download(key: str, space: Space) -> Response:
    export = space.exports[key]
    if export.result is None:
        raise HTTPException(409, "it is not ready")
    return _Download(export.result, filename=export.name)


@router.delete("/exports/{key}", status_code=204)
def discard_export(key: str, space: Space) -> None:
    space.exports[key].discard()
    del space.exports[key]
