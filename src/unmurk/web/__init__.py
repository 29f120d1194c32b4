"""The local page and its HTTP endpoint. Needs the `web` extra."""
