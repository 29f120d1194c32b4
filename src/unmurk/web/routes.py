"""The HTTP interface: `/api/enhance` for other programs, and the rest for the page."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from unmurk.atomic import known_as
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.correction.look import Look
from unmurk.errors import UnmurkError
from unmurk.image import upright
from unmurk.media.photo import Photo
from unmurk.pipeline.provenance import choices, with_origin
from unmurk.pipeline.treatment import Treatment
from unmurk.survey.calibrate import calibrate_photo
from unmurk.web import uploads
from unmurk.web.about import offer
from unmurk.web.histogram import histogram, with_clipping_marked
from unmurk.web.pictures import Picture, for_browser
from unmurk.web.queries import Choices, Corners, Enhancing, Exporting, Moment, Named, Place, Previewing, Sized, Viewing
from unmurk.web.workspace import Workspace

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
    space.delete(upload)
    export = space.exports.pop(key)
    if export.result is None:
        export.discard()
        raise UnmurkError(export.failures[0] if export.failures else "cancelled")
    response = _Download(export.result, filename=export.name, background=BackgroundTask(export.discard))
    for note in export.notes:
        response.headers.append("Unmurk-Note", ascii(note.removeprefix(f"{upload.name}: "))[1:-1])
    return response


@router.get("/about")
async def about(space: Space) -> dict[str, Any]:
    return {"run": space.run, **offer()}


@router.post("/files")
async def add_file(request: Request, query: Annotated[Named, Query()], space: Space) -> dict[str, str]:
    upload = await uploads.receive(request.stream(), query.name, space.folder)
    return {"key": space.uploads.add(upload), "name": upload.name}


@router.get("/files/{key}")
def describe_file(key: str, space: Space) -> dict[str, float]:
    return space.previews.pictures.describe(space.uploads[key])


@router.delete("/files/{key}", status_code=204)
def remove_file(key: str, space: Space) -> None:
    space.delete(space.uploads[key])
    del space.uploads[key]


def _findings(**found: Any) -> dict[str, str]:
    """What goes with a file, as a header."""
    return {"Unmurk-Findings": json.dumps(found, separators=(",", ":"))}


def _shown(photo: Photo, space: Workspace, headers: dict[str, str] | None = None) -> Response:
    content, media_type = for_browser(photo, space.folder)
    return Response(content, headers=headers, media_type=media_type)


@router.get("/files/{key}/original")
def original(key: str, query: Annotated[Sized, Query()], space: Space) -> Response:
    return _shown(space.previews.pictures.reduced(Picture(space.uploads[key], query.seconds), query.side), space)


@router.get("/files/{key}/preview")
def preview(key: str, query: Annotated[Previewing, Query()], space: Space) -> Response:
    picture, treatment = Picture(space.uploads[key], query.seconds), space.treatment(query)
    analysis, photo = space.previews.analysis(picture, treatment), space.previews.render(picture, treatment, query.side)
    doubted = analysis.is_held_back(replace(treatment.adjustments, always=False))
    shown = with_clipping_marked(photo, analysis.scene) if query.clipping else photo
    return _shown(shown, space, _findings(doubted=doubted, **histogram(photo, analysis.scene)))


@router.get("/files/{key}/thumbnail")
def thumbnail(key: str, query: Annotated[Choices, Query()], space: Space) -> Response:
    return _shown(space.previews.thumbnail(Picture(space.uploads[key]), space.treatment(query)), space)


@router.get("/files/{key}/colour")
def colour(key: str, query: Annotated[Place, Query()], space: Space) -> list[int]:
    return space.previews.pictures.colour(Picture(space.uploads[key], query.seconds), query.x, query.y)


def _look_file(correction: Correction, kind: str, space: Workspace, headers: dict[str, str] | None = None) -> Response:
    path = space.folder / f"{uploads.new_key()}.{kind}"
    correction.save(path)
    return _Download(path, headers=headers, filename=f"look.{kind}", background=BackgroundTask(path.unlink))


@router.get("/files/{key}/look")
def fit_look(key: str, query: Annotated[Viewing, Query()], space: Space) -> Response:
    """As a file, which the page keeps, so that a locked look outlives the server."""
    picture = Picture(space.uploads[key], query.seconds)
    return _look_file(space.previews.look(picture, space.treatment(query)), "json", space)


@router.post("/files/{key}/chart")
def calibrate(
    key: str, query: Annotated[Moment, Query()], space: Space, corners: Annotated[Corners | None, Body()] = None
) -> Response:
    """The look that gives a ColorChecker its true colours."""
    photo = space.previews.pictures.full(Picture(space.uploads[key], query.seconds))
    height, width = upright(photo.pixels, photo.orientation).shape[:2]
    fitted = calibrate_photo(photo, corners and [(x * width, y * height) for x, y in corners])
    return _look_file(fitted.correction, "json", space, _findings(errors=fitted.errors(), remarks=fitted.remarks(0)))


@router.post("/looks")
async def add_look(request: Request, query: Annotated[Named, Query()], space: Space) -> dict[str, str]:
    name = Path(uploads.safe_name(query.name))
    if name.suffix.lower() == ".cube":
        raise UnmurkError(f"{name} is a LUT, for video editors; here, use the look that was saved as JSON")
    path = space.folder / f"{uploads.new_key()}.json"
    await uploads.store(request.stream(), path)
    try:
        with known_as(path, name):
            look = await asyncio.to_thread(Correction.load, path)
    finally:
        path.unlink()
    if isinstance(look, Look) and look.optics is not None:
        raise UnmurkError(f"{name} needs each photo's distance, which only the unmurk command can take")
    return {"key": space.looks.add(look)}


@router.get("/look.{kind}")
def save_look(kind: Literal["json", "cube"], query: Annotated[Choices, Query()], space: Space) -> Response:
    look = space.looks[query.look or ""]
    adjusted, settings = adjust(look, query.adjustments), choices(Treatment(look, query.adjustments))
    return _look_file(with_origin(adjusted, "adjust", **settings, earlier=Look.of(look).origin), kind, space)


@router.post("/exports")
async def start_export(request: Exporting, space: Space) -> dict[str, str]:
    files = [(space.uploads[key], space.treatment(choices)) for key, choices in request.files.items()]
    return {"key": space.export(files, request.output)[0]}


@router.get("/exports/{key}")
async def describe_export(key: str, space: Space) -> dict[str, Any]:
    export = space.exports[key]
    state = {name: getattr(export, name) for name in ("started", "finished", "done", "notes", "failures", "name")}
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
