"""Files' names, as different systems keep them."""

import unicodedata

_SYSTEM_FOLDERS = {"$recycle.bin", "system volume information", "__macosx", "@eadir", "lost+found", "thmbnl"}


def folded(name: str) -> str:
    """Names that macOS, Windows or a memory card takes for the same are equal in this form."""
    return unicodedata.normalize("NFC", name).casefold()


def is_hidden(name: str) -> bool:
    """Whether a file or folder is a system's or a camera's own, such as its thumbnails or its bin."""
    return name.startswith(".") or name.lower() in _SYSTEM_FOLDERS
