"""The enhancement methods, behind one interface."""

from unmurk.methods.catalogue import load
from unmurk.methods.enhancer import Enhancer

__all__ = ["Enhancer", "load"]
