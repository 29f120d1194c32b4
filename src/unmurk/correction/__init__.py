"""The value that every method returns, and the kernel that applies it."""

from unmurk.correction.value import Correction

__all__ = ["Correction"]
