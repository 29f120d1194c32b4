"""Training UW-CVGAN."""
