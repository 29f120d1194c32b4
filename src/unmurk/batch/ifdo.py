"""A batch's iFDO, the marine imaging community's description of an image set (version 2.1.0, which BIIGLE reads).

Every fact comes from the results' own metadata or from the user. What neither gives is left out, and named.
"""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timezone
from pathlib import Path, PurePosixPath
from typing import Any

from typing_extensions import Self

from unmurk.atomic import write_atomically, writing
from unmurk.batch.identity import is_recorded, result_marks
from unmurk.batch.record import Entry, written_entries
from unmurk.errors import UnmurkError, naming, needs_extra
from unmurk.media.metadata.statement import Statement
from unmurk.media.names import folded
from unmurk.pipeline.output import is_clip
from unmurk.pipeline.provenance import without_defaults

NAMES = {"photo": "unmurk-ifdo.json", "video": "unmurk-ifdo-clips.json"}
"""A BIIGLE volume holds one kind of file or the other."""
_HEADER, _ITEMS, _CHECKSUM = "image-set-header", "image-set-items", "unmurk-checksum"
_PLACE = ("image-latitude", "image-longitude", "image-altitude-meters", "image-coordinate-reference-system")
_REQUIRED = (
    "image-datetime",
    *_PLACE,
    "image-coordinate-uncertainty-meters",
    *(f"image-{name}" for name in ("context", "project", "event", "platform", "sensor", "pi", "creators")),
    *(f"image-{name}" for name in ("license", "copyright", "abstract")),
)
_POSITION = re.compile("latitude|longitude|altitude|coordinate")
_OF_THE_ORIGINALS = re.compile(r"image-(uuid|hash-sha256|handle|entropy|particle-count|average-color|mpeg7-.*)")
_OF_THEIR_SET = ("image-set-name", "image-set-uuid", "image-set-handle")
_TIME_FORMAT = "%Y-%m-%d %H:%M:%S.%f"
_NO_ZONE = "the camera's clock, which gave no time zone"
_MAX_BYTES = 1 << 30

Fields = dict[str, Any]


@dataclass(frozen=True)
class Given:
    """What the user knows. It outranks the files' metadata."""

    header: Fields = field(default_factory=dict)
    items: dict[str, list[Fields]] = field(default_factory=dict)
    """By `folded` name. A clip has an entry for the whole, and then one for each moment."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """From an iFDO of the originals or of an earlier run, or from a header's fields alone, as JSON or YAML."""
        with needs_extra("ifdo", "reading an iFDO"):
            import ifdo
            import pydantic
            import yaml

        with naming(path):
            try:
                if path.stat().st_size > _MAX_BYTES:
                    raise UnmurkError("it is larger than 1 GiB")
                found = (json.loads if path.suffix.lower() == ".json" else yaml.safe_load)(path.read_bytes())
                header, items = found.get(_HEADER, {} if _ITEMS in found else found), found.get(_ITEMS) or {}
                if items and _CHECKSUM not in found:
                    header = {name: value for name, value in header.items() if name not in _OF_THEIR_SET}
                whole = {_HEADER: dict.fromkeys(_OF_THEIR_SET, "") | header, _ITEMS: items}
                parsed = ifdo.iFDO.from_dict(whole)
            except OSError as error:
                raise UnmurkError(error.strerror) from error
            except pydantic.ValidationError as error:
                first = error.errors()[0]
                where = ", ".join(str(part) for part in first["loc"] if "ImageData" not in str(part))
                raise UnmurkError(f"{where}: {first['msg']}") from error
            except (ValueError, TypeError, AttributeError, RecursionError, yaml.YAMLError) as error:
                raise UnmurkError("it is not an iFDO, or its header, in JSON or YAML") from error
            for part in (
                parsed.image_set_header,
                *(it for item in parsed.image_set_items.values() for it in _all(item)),
            ):
                part.image_datetime_format = None  # So that all times come out in the standard's own format.
            checked = parsed.to_dict()
            if unknown := [name for name in header if not str(name).startswith("image-")]:
                raise UnmurkError(f"{unknown[0]!r} is not a field of an iFDO")
        return cls(
            _carried({name: value for name, value in checked[_HEADER].items() if value != ""}),
            {folded(name): list(map(_carried, _all(item))) for name, item in checked[_ITEMS].items()},
        )

    def about(self, entry: Entry) -> list[Fields]:
        """By the result's or the original's name, with the folders that it lies in or without them."""
        result = PurePosixPath(entry["result"])
        original = result.with_name(Path(entry["source"]).name)
        names = (folded(str(name)) for name in (original, result, original.name))
        return next((self.items[name] for name in names if self.items.get(name)), [{}])


def _all(item: Any) -> list[Any]:
    return item if isinstance(item, list) else [item]


def _carried(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if not _OF_THE_ORIGINALS.fullmatch(name)}


def check_replaceable(folder: Path) -> None:
    """Facts that someone typed into an earlier run's file must not be lost."""
    for path in filter(os.path.lexists, (folder / name for name in NAMES.values())):
        try:
            document = json.loads(path.read_bytes())
            if document.pop(_CHECKSUM) == _digest(document):
                continue
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        raise UnmurkError(f"{path} is not as unmurk wrote it; move it and give it as --ifdo-from, or pass --overwrite")


def with_positions(folder: Path) -> list[Path]:
    paths = [folder / name for name in NAMES.values()]
    with writing(folder):
        return [path for path in paths if path.is_file() and b"image-latitude" in path.read_bytes()]


def write_ifdos(folder: Path, given: Given, strip_location: bool) -> dict[Path, list[str]]:
    """Describe every result in the folder's record that is still as it was written. Returns each file's notes."""
    sets: dict[str, dict[str, list[Fields]]] = {}
    with writing(folder / NAMES["photo"]):
        for entry, settings in written_entries(folder):
            path = folder / entry["result"]
            if path.is_file() and is_recorded(path, result_marks(path), entry, "result"):
                whole, *moments = given.about(entry)
                told = _told_by(path)
                if "image-datetime" in whole:
                    told.pop("image-time-synchronisation", None)
                if "image-latitude" in whole:
                    told.pop("image-coordinate-reference-system", None)
                # A header's time and place stand for the whole set, so a file's own are the better ones.
                told = {name: it for name, it in told.items() if name not in given.header or name in _REQUIRED[:5]}
                item = [told | whole | _identity(entry, settings), *moments]
                sets.setdefault("video" if is_clip(path) else "photo", {})[entry["result"]] = item
    notes = {}
    for kind, items in sets.items():
        header = _header(folder, kind, [item[0] for item in items.values()], given.header)
        for fields in (header, *(it for item in items.values() for it in item)) if strip_location else ():
            for name in [name for name in fields if _POSITION.search(name)]:
                del fields[name]
        document = {_HEADER: header, _ITEMS: {name: it if kind == "video" else it[0] for name, it in items.items()}}
        text = json.dumps(document | {_CHECKSUM: _digest(document)}, indent=1)
        write_atomically(folder / NAMES[kind], text.encode() + b"\n")
        notes[folder / NAMES[kind]] = _notes(header, [item[0] for item in items.values()])
    return notes


def _told_by(path: Path) -> Fields:
    from unmurk.media import capture

    found = (capture.of_clip if is_clip(path) else capture.of_photo)(path)
    time = found.time.astimezone(timezone.utc) if found.time and found.time.tzinfo else found.time
    fields = {
        "image-datetime": time and time.strftime(_TIME_FORMAT),
        "image-time-synchronisation": _NO_ZONE if time and not time.tzinfo else None,
        "image-latitude": found.latitude,
        "image-longitude": found.longitude,
        "image-altitude-meters": found.altitude,
        "image-coordinate-reference-system": None if found.latitude is None else "EPSG:4326",
        "image-sensor": found.camera and {"name": found.camera},
        "image-creators": found.creator and [{"name": found.creator}],
        "image-copyright": found.copyright,
    }
    return {name: value for name, value in fields.items() if value not in (None, "")}


def _identity(entry: Entry, settings: Entry) -> Fields:
    identifier = _identifier([entry["result"], entry["result_sha256"]])
    return {
        "image-uuid": str(identifier),
        "image-hash-sha256": entry["result_sha256"],
        "image-handle": identifier.urn,
        "image-curation-protocol": str(Statement.of(settings["unmurk"], without_defaults(settings))),
    }


def _header(folder: Path, kind: str, items: Sequence[Fields], given: Fields) -> Fields:
    """What all items share moves here. The time and place that the standard asks for are those of the first."""
    shared = {name: it for name, it in _carried(items[0]).items() if all(item.get(name) == it for item in items)}
    # BIIGLE reads a time and a place only from the items.
    for name in shared.keys() - {"image-datetime", *_PLACE[:3]}:
        for item in items:
            del item[name]
    # An item inherits what it lacks, so the first one's may stand here only if all have their own.
    first = min(items, key=lambda item: item.get("image-datetime", ""))
    typical = {name: first[name] for name in _REQUIRED if all(name in item for item in items)}
    identifier = _identifier([item["image-uuid"] for item in items])
    named = dict(zip(_OF_THEIR_SET, (folder.resolve().name, str(identifier), identifier.urn), strict=True))
    fixed = {"image-set-ifdo-version": "v2.1.0", "image-set-local-path": ".", "image-acquisition": kind}
    return named | typical | given | shared | fixed | {"image-quality": "processed"}


def _notes(header: Fields, items: Sequence[Fields]) -> list[str]:
    notes = []
    if missing := [name for name in _REQUIRED if name not in header]:
        notes.append(f"the standard also asks for {', '.join(missing)}; give them with --ifdo-from")
    if any(fields.get("image-time-synchronisation") == _NO_ZONE for fields in (header, *items)):
        notes.append(f"its times should be UTC, and are those of {_NO_ZONE}")
    return notes


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _identifier(content: Any) -> uuid.UUID:
    """In the form of a random one, as the standard asks, but the same on every run."""
    return uuid.UUID(_digest(content)[:32], version=4)
