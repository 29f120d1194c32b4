"""Finding the model that makes a packet, or the one that a packet names."""

from unmurk.codec.packet import weights_name
from unmurk.errors import UnmurkError, UsageError
from unmurk.methods.catalogue import WEIGHTS, Method, load
from unmurk.methods.enhancer import Enhancer
from unmurk.methods.uw_cvgan import LENGTHS, UwCvgan

BUNDLED = "uw-cvgan"


def packet_model(method: Method) -> UwCvgan:
    model = method if isinstance(method, Enhancer) else load(method)
    if not isinstance(model, UwCvgan) or model.code_shape != LENGTHS:
        raise UsageError(f"packets need a UW-CVGAN model with capsules, and {model.card.name} is not one")
    return model


def named_model(name: bytes, method: Method | None) -> UwCvgan:
    """`method`, or else a bundled model: the current one, or a retired one kept as uw-cvgan-HASH.onnx."""
    if method is None:
        retired = WEIGHTS / f"{BUNDLED}-{name.hex()}.onnx"
        method = retired if retired.exists() else BUNDLED
    model = packet_model(method)
    if (own := weights_name(model.card.weights_hash)) != name:
        raise UnmurkError(
            f"the packet was made with weights {name.hex()}, not {own.hex()}: "
            "give the model file that made it as the method, or update unmurk"
        )
    return model
