"""One module for each photo format. It offers `decode(data) -> Photo` and `encode(photo, quality)`."""
