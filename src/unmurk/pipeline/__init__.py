"""Whole jobs: one photo, one clip, a live feed, a batch."""
