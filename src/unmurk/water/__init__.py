"""Put a clear picture under water: `Water` is the medium alone, and a `Dive` adds a seabed, a lamp and a camera."""

from unmurk.water.camera import Camera
from unmurk.water.dive import Dive, Lamp
from unmurk.water.medium import Water, clear_hue

__all__ = ["Camera", "Dive", "Lamp", "Water", "clear_hue"]
