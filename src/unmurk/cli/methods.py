"""`unmurk methods`."""

import json
from dataclasses import asdict


def methods(method: str | None = None, /) -> None:
    """List the methods, or show one's card: its data, recipe, scores and terms of use.

    Parameters
    ----------
    method
        A method's name, or a model file.
    """
    from unmurk.methods.catalogue import CATALOGUE, load

    if method is not None:
        print(json.dumps(asdict(load(method).card), indent=2))
        return
    for name, entry in CATALOGUE.items():
        print(f"{name:14}{entry.summary}")
