"""IPTC captions and credits: a run of data sets, each a marker, a record, a number, a length and a value."""

_PLACE_NAMES = {bytes([2, number]) for number in (26, 27, 90, 92, 95, 100, 101)}


def without_location(block: bytes) -> bytes:
    kept, at = [], 0
    while block[at : at + 1] == b"\x1c":
        end = at + 5 + int.from_bytes(block[at + 3 : at + 5])
        if block[at + 1 : at + 3] not in _PLACE_NAMES:
            kept.append(block[at:end])
        at = end
    return b"".join(kept)
