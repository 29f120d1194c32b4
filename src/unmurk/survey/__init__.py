"""One look for many frames."""
