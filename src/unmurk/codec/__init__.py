"""Packets: a picture enhanced and compressed at once, as UW-CVGAN's capsule lengths."""

from unmurk.codec.decoder import decode
from unmurk.codec.encoder import encode

__all__ = ["decode", "encode"]
