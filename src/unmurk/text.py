"""Users' text in messages and reports."""


def printable(text: object) -> str:
    """With control characters and undecodable bytes spelt out, so that a file's name stays one line of plain text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
