"""Photo and video files, in and out, with their metadata."""
