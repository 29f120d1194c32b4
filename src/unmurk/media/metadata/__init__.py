"""What travels with a photo: EXIF, XMP and colour profiles."""
