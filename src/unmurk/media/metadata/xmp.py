"""Edits to XMP packets. A packet that needs none keeps its bytes."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from unmurk.media.metadata import placeless

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XMLNS, _XML = "http://www.w3.org/2000/xmlns/", "http://www.w3.org/XML/1998/namespace"
_NOTE = "http://ns.adobe.com/xmp/note/"
# Matched against a property's namespace followed by its name, and against the packet as a whole.
_ATTACHMENTS = re.compile(
    rb"hdr-gain-map|HDRGainMap|pixeldatainfo|ns\.google\.com/photos/(1\.0/(container|image|depthmap)|dd)/"
    rb"|MotionPhoto|MicroVideo|Thumbnails|HasExtendedXMP"
)
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}">%s</rdf:RDF></x:xmpmeta>'
_ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))\d")


def clean(packet: bytes, extension: bytes = b"") -> bytes:
    """One packet, without thumbnails and without pointers to gain maps, depth maps and motion clips."""
    packet = _joined(packet, extension) if extension else packet
    if not _ATTACHMENTS.search(packet.replace(b"\0", b"")):  # The zeros of UTF-16 would hide every word.
        return packet
    document = _parse(packet)
    if document is None:
        return b""
    for element in document.getElementsByTagName("*"):
        for node in _properties(element):
            if _ATTACHMENTS.search(_full_name(node).encode()):
                _remove(node)
    return _tidied(document)


def with_description(packet: bytes, description: str) -> bytes:
    """With a further `rdf:Description`. It goes first, since some readers look no further."""
    return _joined((_EMPTY % description).encode(), packet)


def without_location(packet: bytes) -> bytes:
    """Only the properties that are known to hold no position, with their plain values."""
    source, document = _parse(packet), _parse((_EMPTY % "").encode())
    for description in _descriptions(source) if source else []:
        if (description.namespaceURI, description.localName) == (_RDF, "Description"):
            copy = document.documentElement.firstChild.appendChild(_standing_alone(document, description))
            _keep_placeless(copy, top=True)
            copy.setAttributeNS(_RDF, "rdf:about", "")
    return _tidied(document) if any(_top_properties(document)) else b""


def _keep_placeless(element: Any, top: bool = False) -> None:
    for node in [*element.attributes.values(), *element.childNodes]:
        if node.nodeType in (node.TEXT_NODE, node.CDATA_SECTION_NODE):
            kept = not top
        elif top and node.namespaceURI != _XMLNS:
            kept = bool(placeless.XMP_PROPERTIES.fullmatch(_full_name(node)))
        elif node.nodeType == node.ATTRIBUTE_NODE:
            kept = node.namespaceURI in (_XMLNS, _XML)
        else:
            kept = node.namespaceURI == _RDF and node.localName in ("Alt", "Bag", "Seq", "li")
        if not kept:
            _remove(node)
        elif node.nodeType == node.ELEMENT_NODE:
            _keep_placeless(node)


def with_orientation(packet: bytes, value: int) -> bytes:
    return _ORIENTATION.sub(rb"\g<1>%d" % value, packet)


def split(packet: bytes, size: int) -> tuple[bytes, bytes]:
    """A packet of at most `size` bytes, and an extension with the longest properties (XMP specification, part 3)."""
    if len(packet) <= size:
        return packet, b""
    main, extension = _parse(packet), _parse(packet)
    if not main or not _descriptions(main):
        return b"", b""
    if len(unpadded := _text(main)) <= size:
        return unpadded, b""
    pairs = zip(_top_properties(main), _top_properties(extension), strict=True)
    room = size // 2
    for length, _, kept, extended in sorted((_length(pair[0]), index, *pair) for index, pair in enumerate(pairs)):
        room -= length
        _remove(extended if room >= 0 else kept)
    rest, description = _text(extension), _descriptions(main)[0]
    description.setAttribute("xmlns:xmpNote", _NOTE)
    description.setAttribute("xmpNote:HasExtendedXMP", digest(rest).decode())
    return (first, rest) if len(first := _text(main)) <= size else (b"", b"")


def digest(extension: bytes) -> bytes:
    return hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()


def _joined(packet: bytes, other: bytes) -> bytes:
    main, more = _parse(packet), _parse(other)
    if not (main and more):
        return packet
    for description in _descriptions(more):
        main.getElementsByTagNameNS(_RDF, "RDF")[0].appendChild(_standing_alone(main, description))
    return _text(main)


def _full_name(node: Any) -> str:
    return f"{node.namespaceURI}{node.localName}"


def _tidied(document: Any) -> bytes:
    # Removing a property leaves its namespace declared, and some readers look only for that.
    elements = document.getElementsByTagName("*")
    used = {node.namespaceURI for element in elements for node in (element, *element.attributes.values())}
    for element in elements:
        for name, value in element.attributes.items():
            if name.startswith("xmlns:") and value not in used:
                element.removeAttribute(name)
    return _text(document)


def _parse(packet: bytes) -> Any:
    from xml.dom import minidom
    from xml.parsers.expat import ExpatError

    try:
        document = minidom.parseString(packet.strip(b"\0 \t\r\n"))
        return document if document.doctype is None and document.getElementsByTagNameNS(_RDF, "RDF") else None
    except (ExpatError, RecursionError, LookupError, ValueError):
        return None


def _text(document: Any) -> bytes:
    body = document.documentElement.toxml()
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'.encode()


def _descriptions(document: Any) -> list[Any]:
    return [node for node in document.getElementsByTagNameNS(_RDF, "RDF")[0].childNodes if node.localName]


def _standing_alone(document: Any, description: Any) -> Any:
    """A copy for `document`, with the namespaces that the original's ancestors declare."""
    copy, ancestor = document.importNode(description, True), description.parentNode
    while ancestor.attributes is not None:
        for name, value in ancestor.attributes.items():
            if name.startswith("xmlns:") and not copy.hasAttribute(name):
                copy.setAttribute(name, value)
        ancestor = ancestor.parentNode
    return copy


def _properties(element: Any) -> list[Any]:
    nodes = [*element.attributes.values(), *element.childNodes]
    return [node for node in nodes if node.namespaceURI not in (None, _RDF, _XMLNS)]


def _top_properties(document: Any) -> Iterator[Any]:
    return (node for description in _descriptions(document) for node in _properties(description))


def _length(node: Any) -> int:
    return len((node.name + node.value if node.nodeType == node.ATTRIBUTE_NODE else node.toxml()).encode())


def _remove(node: Any) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.ownerElement.removeAttributeNode(node)
    else:
        node.parentNode.removeChild(node)
