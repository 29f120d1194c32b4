"""The enhancement methods, behind one interface."""

from unmurk.methods.catalogue import load
from unmurk.methods.enhancer import Enhancer
from unmurk.methods.look import enhance

__all__ = ["Enhancer", "enhance", "load"]
