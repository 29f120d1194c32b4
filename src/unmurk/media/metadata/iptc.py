"""IPTC captions and credits: a run of data sets, each a marker, a record, a number, a length and a value."""

# The character set; the version, dates, program, photographer, credit and copyright.
_PLACELESS = {b"\1\x5a", *(bytes([2, number]) for number in (0, 55, 60, 62, 63, 65, 70, 80, 110, 116))}


def without_location(block: bytes) -> bytes:
    kept, at = [], 0
    while block[at : at + 1] == b"\x1c" and block[at + 3 : at + 4] < b"\x80":  # Longer values are coded otherwise.
        end = at + 5 + int.from_bytes(block[at + 3 : at + 5], "big")
        if block[at + 1 : at + 3] in _PLACELESS:
            kept.append(block[at:end])
        at = end
    return b"".join(kept)
