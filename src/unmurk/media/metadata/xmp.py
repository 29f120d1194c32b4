"""Edits to XMP packets. A packet that needs none keeps its bytes."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from unmurk.media.metadata import placeless
from unmurk.media.metadata.statement import Statement

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_XMLNS, _XML = "http://www.w3.org/2000/xmlns/", "http://www.w3.org/XML/1998/namespace"
_NOTE = "http://ns.adobe.com/xmp/note/"
_MM, _EVENT = "http://ns.adobe.com/xap/1.0/mm/", "http://ns.adobe.com/xap/1.0/sType/ResourceEvent#"
_HISTORY = (
    f'<rdf:Description rdf:about="" xmlns:xmpMM="{_MM}" xmlns:stEvt="{_EVENT}">'
    "<xmpMM:History><rdf:Seq>%s</rdf:Seq></xmpMM:History></rdf:Description>"
)
_END = b"</rdf:RDF>"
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


def with_events(packet: bytes, statements: Sequence[Statement]) -> bytes:
    """With these at the end of its history. What is too damaged to be added to is replaced."""
    if not statements:
        return packet
    description = _HISTORY % "".join(map(_event, statements))
    alone = (_EMPTY % description).encode()
    document = _parse(packet) if packet and (b"History" in packet or _END not in packet) else None
    if document is None:
        # Cameras write packets that only lenient readers take, so the rest keeps its bytes.
        before, end, after = packet.rpartition(_END)
        return before + description.encode() + end + after if end else _wrapped(alone)
    if (history := _history(document)) is None:
        return _joined(packet, alone)
    for event in _history(_parse(alone)).childNodes:
        history.appendChild(_standing_alone(document, event))
    return _text(document)


def own_history(packet: bytes) -> bytes:
    """A packet with nothing but the events that unmurk wrote; empty if there are none."""
    return with_events(b"", _statements(packet))


def _event(statement: Statement) -> str:
    agent, parameters = (text.replace("&", "&amp;").replace("<", "&lt;").replace("'", "&apos;") for text in statement)
    return f"<rdf:li stEvt:action='edited' stEvt:softwareAgent='{agent}' stEvt:parameters='{parameters}'/>"


def _history(document: Any) -> Any:
    """The document's own list of events, not that of a picture that went into it."""
    found = (node for node in _top_properties(document) if _full_name(node) == f"{_MM}History")
    return next((inner for node in found for inner in node.childNodes if inner.localName in ("Seq", "Bag")), None)


def _statements(packet: bytes) -> list[Statement]:
    document = _parse(packet) if b"unmurk " in packet else None
    history = _history(document) if document else None
    events = history.getElementsByTagNameNS(_RDF, "li") if history else []
    lines = (f"{_field(event, 'softwareAgent')} {_field(event, 'parameters')}" for event in events)
    return [statement for line in lines for statement in Statement.all_in(line)]


def _field(event: Any, name: str) -> str:
    """Editors rewrite attributes as elements, and the reverse."""
    for element in (event, *event.getElementsByTagName("*")):
        if element.hasAttributeNS(_EVENT, name):
            return element.getAttributeNS(_EVENT, name)
        if _full_name(element) == _EVENT + name:
            return "".join(node.nodeValue or "" for node in element.childNodes)
    return ""


def without_location(packet: bytes) -> bytes:
    """Only the properties that are known to hold no position, with their plain values, and unmurk's own history."""
    source, document = _parse(packet), _parse((_EMPTY % "").encode())
    for description in _descriptions(source) if source else []:
        if (description.namespaceURI, description.localName) == (_RDF, "Description"):
            copy = document.documentElement.firstChild.appendChild(_standing_alone(document, description))
            _keep_placeless(copy, top=True)
            copy.setAttributeNS(_RDF, "rdf:about", "")
    return with_events(_tidied(document) if any(_top_properties(document)) else b"", _statements(packet))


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
    return _wrapped(document.documentElement.toxml().encode())


def _wrapped(body: bytes) -> bytes:
    return b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?>%s<?xpacket end="w"?>' % body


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
