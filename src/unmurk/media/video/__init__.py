"""Clips, in and out, through PyAV. `formats` alone does not import it."""
