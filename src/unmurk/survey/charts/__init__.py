"""Calibrating on a colour chart."""
