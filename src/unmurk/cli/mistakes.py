"""Plainer words for the wrong calls that the parser words badly."""

from cyclopts import CoercionError, CycloptsError, MissingArgumentError


def explained(error: CycloptsError) -> str:
    """What is wrong with a call."""
    argument = error.argument
    if argument is None or not isinstance(error, MissingArgumentError | CoercionError):
        return str(error)
    if argument.name == "--grey":
        return "--grey takes three numbers with spaces between them, as in --grey 70 190 140"
    if argument.name == "--output" and isinstance(error, MissingArgumentError):
        example = ", as in -o look.json or -o look.cube" if list(error.command_chain or ()) == ["fit"] else ""
        return f"give -o and then a name for the result{example}"
    return str(error)
