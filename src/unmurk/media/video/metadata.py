"""A clip's dates, place, timecode and camera details."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from unmurk.media.metadata.statement import Statement

# These describe the old file's encoding, and would be wrong on the new one.
_STALE = re.compile(
    r"(major_brand|minor_version|compatible_brands|encode(r|d_by)|duration|bps|number_of_|_statistics_)", re.I
)
# Free text and makers' own tags can hold a position under any name, so stripping keeps only what is known to be safe.
_PLACELESS = re.compile(
    r"(.*\.)?(creation_time|creationdate|date|timecode|language|handler_name|title|artist|author|copyright"
    r"|make|manufacturer|model|software|firmware|version|capture\.fps)(-\w+)?",
    re.I,
)
# The tag that says what made a file. FFmpeg writes no such tag to MP4 and MOV: `amend` adds one to a finished file.
_MAKER_TAGS = {"mpegts": "service_provider", "mp4": "comment", "mov": "comment"}
_LONGEST_PROVIDER = 220
_AVCHD = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"


def kept_tags(tags: Mapping[str, str], strip_location: bool) -> dict[str, str]:
    """The tags of a file or a track that belong on the result."""
    return {
        name: value
        for name, value in tags.items()
        if not _STALE.match(name) and (not strip_location or _PLACELESS.fullmatch(name))
    }


def history(source_tags: Mapping[str, str], statement: Statement) -> str:
    """What unmurk has done to a clip, the oldest first."""
    earlier = dict.fromkeys(found for value in source_tags.values() for found in Statement.all_in(value))
    return "; ".join(map(str, [*earlier, statement]))


def maker_tag(muxer: str, text: str) -> dict[str, str]:
    """MPEG-TS has little room, which the latest statement gets."""
    if muxer == "mpegts" and len(text) > _LONGEST_PROVIDER:
        text = str(Statement.all_in(text)[-1])[:_LONGEST_PROVIDER]
    return {_MAKER_TAGS.get(muxer, "encoded_by"): text}


def camcorder_date(message: bytes) -> str | None:
    """The recording time that an AVCHD camcorder writes into its pictures, as MTS has no place for one."""
    if not message.startswith(_AVCHD):
        return None
    entries = {message[at]: message[at + 1 : at + 5] for at in range(len(_AVCHD) + 1, len(message) - 4, 5)}
    with suppress(KeyError, ValueError):
        zone = entries[0x18][0]
        offset = timedelta(minutes=30 * (zone & 0x1F) * (-1 if zone & 0x20 else 1))
        local = datetime.strptime((entries[0x18][1:] + entries[0x19]).hex(), "%Y%m%d%H%M%S")
        return local.replace(tzinfo=timezone(offset)).isoformat()
    return None
