"""The packet's header and checksum. docs/codec.md describes the bytes."""

import struct
import zlib
from dataclasses import astuple, dataclass

from unmurk.errors import UnmurkError, UsageError

MAGIC, VERSION = b"\xd5W", 1
MAX_BYTES = 2**20
MAX_SIDE, MAX_PIXELS, MAX_TILES = 65_535, 150_000_000, 255
STEP_CODES = 256

_START = struct.Struct(">2sB")
_FIELDS = struct.Struct(">4sHHBBB")
_CHECKSUM = struct.Struct(">I")
OVERHEAD = _START.size + _FIELDS.size + _CHECKSUM.size


@dataclass(frozen=True)
class Header:
    weights: bytes
    """The start of the model file's SHA-256."""
    width: int
    height: int
    columns: int
    rows: int
    step_code: int


def weights_name(weights_hash: str) -> bytes:
    return bytes.fromhex(weights_hash)[:4]


def step_of(step_code: int) -> float:
    """The length that one quantised level stands for."""
    return float(2 ** ((step_code - 160) / 16))


def holds(width: int, height: int) -> bool:
    return min(width, height) > 0 and max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS


def pack(header: Header, payload: bytes) -> bytes:
    content = _START.pack(MAGIC, VERSION) + _FIELDS.pack(*astuple(header)) + payload
    return content + _CHECKSUM.pack(zlib.crc32(content))


def unpack(packet: bytes) -> tuple[Header, bytes]:
    """The header and the payload, once every claim that would cost time or memory is checked."""
    if not isinstance(packet, bytes | bytearray | memoryview):
        raise UsageError(f"expected a packet's bytes, got {type(packet).__name__}")
    packet = bytes(packet[: MAX_BYTES + 1])
    if not packet:
        raise UnmurkError("the packet is empty")
    if not MAGIC.startswith(packet[: len(MAGIC)]):
        raise UnmurkError("it is not an unmurk packet")
    if len(packet) > MAX_BYTES:
        raise UnmurkError(f"the packet is past the limit of {MAX_BYTES:,} bytes")
    content, checksum = packet[: -_CHECKSUM.size], packet[-_CHECKSUM.size :]
    if len(packet) < OVERHEAD or _CHECKSUM.pack(zlib.crc32(content)) != checksum:
        raise UnmurkError("the packet is cut short or damaged: its checksum does not match")
    _, version = _START.unpack_from(content)
    if version != VERSION:
        raise UnmurkError(f"the packet's format is version {version}, which needs a newer unmurk")
    header = Header(*_FIELDS.unpack_from(content, _START.size))
    if not holds(header.width, header.height):
        raise UnmurkError(f"the packet claims {header.width} x {header.height} pixels, which is outside the limits")
    if not 0 < header.rows * header.columns <= MAX_TILES:
        raise UnmurkError(f"the packet claims {header.columns} x {header.rows} tiles, which is outside the limits")
    return header, content[_START.size + _FIELDS.size :]
